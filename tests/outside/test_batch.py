"""Campaigns, and a serial run in shards, here and through a real Slurm."""
import csv
import json
import os
import re

import numpy as np
import pytest

from conftest import BRAGGD, wait_for
from slurm import Slurm
from test_finishing import columns, indices, run, summary_of

SMALL = "--cell 44,44,52,90,90,90 --space-group P41212 --resolution 2.8 --background 0.05".split()
ODD_NAME = "it's a \"crystal\" $(touch x); 50%"


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    if os.geteuid() != 0 or not os.path.exists("/usr/sbin/slurmd"):
        pytest.skip("Slurm's nodes need root, and Debian's packages")
    cluster = Slurm(tmp_path_factory.mktemp("s"))
    try:
        cluster.wait_until_idle()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visit")
    for mount, name in enumerate(["a", "b", "deeper/c", "deeper/d", ODD_NAME, "damaged"]):
        run("simulate", *SMALL, "--frames", 6, "--oscillation", 2, "--mount", mount, "--output", folder / name)
    os.truncate(folder / "damaged/master.h5", 3000)
    return folder


def table_in(folder):
    with open(folder / "campaign.csv") as file:
        return {row["name"].split("/", 1)[1]: row for row in csv.DictReader(file)}


def check_campaign(folder):
    table = table_in(folder)
    assert sorted(table) == sorted(["a", "b", "deeper/c", "deeper/d", ODD_NAME, "damaged"])
    assert [name for name in table if table[name]["verdict"] == "unusable"] == ["damaged"]
    assert "master.h5" in table["damaged"]["verdict_reason"] and float(table[ODD_NAME]["cc_half"]) > 0.9
    assert (folder / table[ODD_NAME]["name"] / "report.html").exists()
    assert len(re.findall(r'href="[^"]*report.html"', (folder / "campaign.html").read_text())) == 5


def test_a_campaign_goes_on_past_failures_and_skips_what_is_done(visit, tmp_path):
    assert run("batch", visit, "--output", tmp_path, "--strict").returncode == 3
    check_campaign(tmp_path)
    (tmp_path / visit.name / "b/summary.json").unlink()
    again = run("batch", visit, "--output", tmp_path)
    assert again.returncode == 0 and re.findall(r"data set \d of 2: .*/(.*)", again.stderr) == ["b", "damaged"]
    (visit / "a/data_000001.h5").touch()
    again = run("batch", visit, "--output", tmp_path)
    assert re.findall(r"data set \d of 2: .*/(.*)", again.stderr) == ["a", "damaged"]


def test_a_campaign_runs_as_a_job_array(slurm, visit, tmp_path):
    slurm.run(BRAGGD, "batch", visit, "--output", tmp_path, "--slurm", "--sbatch=--comment=a b", "--threads", 1)
    assert set(slurm.run("squeue", "-h", "-o", "%k").splitlines()) == {"a b"}
    slurm.wait_until_idle()
    check_campaign(tmp_path)


def cc_with_truth(frames, results):
    truth = {tuple(map(int, row[:3])): row[3] for row in np.loadtxt(frames / "truth.hkl")}
    table = columns(results / "merged.mtz")
    return np.corrcoef(np.array([(truth[index], value) for index, value in zip(indices(table), table["IMEAN"])
                                 if index in truth]).T)[0, 1]


def test_a_killed_shard_is_redone_and_the_merge_is_the_same_on_any_node(slurm, tmp_path):
    frames = tmp_path / "frames"
    run("simulate", *SMALL, "--frames", 160, "--mosaicity", 0.25, "--output", frames)
    command = ["batch", frames, "--shards", 4, "--output"]
    work = re.search(r"Job work +(\d+)", slurm.run(BRAGGD, *command, tmp_path / "cluster", "--slurm"))[1]
    wait_for((tmp_path / "cluster/shard_2_of_4/frames.jsonl").exists, 600)
    slurm.run("scancel", "--signal=KILL", "--full", f"{work}_2")
    slurm.wait_until_idle()
    assert not (tmp_path / "cluster/merged.mtz").exists() and not (tmp_path / "cluster/summary.json").exists()
    assert "shards are not done: 2;" in next((tmp_path / "cluster/slurm").glob("finish-*.log")).read_text()

    assert "with 1 tasks" in slurm.run(BRAGGD, *command, tmp_path / "cluster", "--slurm", "--sbatch=--nodelist=n2")
    slurm.wait_until_idle()
    assert json.loads((tmp_path / "cluster/summary.json").read_text())["merging"]["crystals"] > 150
    assert run(*command, tmp_path / "here").returncode == 0
    on_cluster, here = (columns(tmp_path / name / "merged.mtz") for name in ("cluster", "here"))
    assert all(np.array_equal(on_cluster[label], here[label], equal_nan=True) for label in here)
    summary_of("process", frames / "master.h5", tmp_path / "whole")
    figures = [cc_with_truth(frames, tmp_path / name) for name in ("cluster", "whole")]
    print("CC with the truth, in shards and whole:", figures)
    assert figures[0] > 0.95 and figures[0] == pytest.approx(figures[1], abs=0.001)
