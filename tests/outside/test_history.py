"""Results after a restart: the list, the files, the frames, the read token, and the program that runs at the end."""
import json
import shutil
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import h5py
import pytest

from beamline import get, metric
from conftest import ROOT, wait_for
from test_finishing import run, summary_of

SHORT = ("--frames 12 --oscillation 2 --resolution 3 --cell 62,62,62,90,90,90 --space-group P432 "
         "--background 0.05").split()


def api(process, path):
    status, body = get(process, f"/api/v1/{path}")
    assert status == 200, body
    return json.loads(body)


def test_a_series_is_the_same_after_a_restart(daemon):
    metadata = {"sample": "<é & co>", "puck": [1, 2.5, None]}
    rotation = daemon.collect(SHORT, metadata=metadata, folder="visit/one", tag="Lysozyme 1")
    grid = daemon.collect(daemon.grid, grid={"columns": 8, "rows": 5, "snake": True})
    paths = ["series", *[f"series/{each['series']}{part}" for each in (rotation, grid)
                         for part in ("", "/frames", "/grids", "/files", "/chart")]]
    before = [daemon.api(path) for path in paths]
    assert 0 < max(before[5]["r_merge"]) < 0.3
    daemon.restart()
    wait_for(lambda: len(daemon.api("series")) == 2)
    for path, earlier in zip(paths, before):
        if path.endswith("/chart"):  # the files round their figures
            earlier = {name: pytest.approx(values, abs=0.006) for name, values in earlier.items()}
        assert daemon.api(path) == earlier
    assert [each["series"] for each in daemon.api("series?search=lysozyme%201+P432")] == [rotation["series"]]

    folder = daemon.folder / "visit/one"
    fetched = daemon.request(f"/api/v1/series/{rotation['series']}/files/final.mtz")[2]
    assert fetched == (folder / "final.mtz").read_bytes()
    with h5py.File(folder / "results.h5") as results:
        assert json.loads(results["entry/metadata"][()]) == rotation["metadata"] == metadata
    assert json.loads(ElementTree.parse(folder / "ispyb.xml").find(".//metadata").text) == metadata


def test_every_kind_of_folder_is_listed_in_pages(beamline, tmp_path):
    shutil.copytree(ROOT / "tests/formats/v1/rotation", tmp_path / "old/rotation")
    shutil.copytree(ROOT / "tests/formats/v1/rotation", tmp_path / "old/the same again")
    shutil.copytree(ROOT / "tests/formats/v1/stills", tmp_path / "killed",
                    ignore=shutil.ignore_patterns("summary.json"))
    summary_of("merge", tmp_path / "old/rotation", tmp_path / "merged")
    for number, text in enumerate(["{", "[]", '{"frames": 3, "tag": 4, "start_time": 5}', *["{}"] * 250]):
        (folder := tmp_path / f"20200101-000000-{number:08x}").mkdir()
        (folder / "summary.json").write_text(text)
    view = beamline.launch("view", tmp_path)
    with urllib.request.urlopen(view.url + "/api/v1/series?search=-") as reply:
        assert (reply.headers["X-Total-Count"], reply.headers["X-List-Whole"]) == ("257", "true")
    listed = [each for offset in (0, 100, 200) for each in api(view, f"series?offset={offset}")]
    assert len({each["series"] for each in listed}) == 257
    by_folder = {Path(each["folder"]).name: each for each in listed}
    assert [by_folder[name]["mode"] for name in ("rotation", "killed", "merged")] == ["rotation", "unknown", "merge"]
    assert by_folder["killed"]["verdict"] == by_folder["20200101-000000-00000000"]["verdict"] == "unusable"
    for name, frames in ("rotation", 16), ("the same again", 16), ("killed", 24), ("merged", 0):
        assert len(api(view, f"series/{by_folder[name]['series']}/chart")["frame"]) == frames
    assert api(view, f"series/{by_folder['rotation']['series']}")["table_one"] is None


def test_nothing_outside_a_series_folder_is_fetched(beamline):
    daemon = beamline.serve()
    summary = beamline.collect(1)
    folder, files = Path(summary["folder"]), f"/api/v1/series/{summary['series']}/files"
    (secret := beamline.folder / "summary.json").write_text("secret")
    (folder / "final.mtz").symlink_to(secret)
    (folder / "notes.txt").write_text("secret")
    assert get(daemon, f"{files}/frames.jsonl") == (200, (folder / "frames.jsonl").read_text())
    for name in "final.mtz", "notes.txt", "..%2F..%2Fsummary.json", "../../summary.json", "summary.json%00":
        assert get(daemon, f"{files}/{name}")[0] == 404
    shutil.rmtree(folder)
    folder.symlink_to(beamline.folder)
    assert get(daemon, f"{files}/summary.json")[0] == 404


def test_a_frame_comes_from_memory_or_from_an_allowed_file(daemon, tmp_path):
    run("simulate", *SHORT, "--output", daemon.folder / "frames")
    shutil.copytree(daemon.folder / "frames", tmp_path / "frames")
    inside, outside = (f"series/{daemon.collect(SHORT, image_file=str(each / 'frames/master.h5'))['series']}/preview"
                       for each in (daemon.folder, tmp_path))

    def frame_five(path):
        preview = daemon.api(f"{path}?frame=5")
        pixels = daemon.request(f"/api/v1/preview/{preview['id']}/pixels?x=100&y=100&width=300&height=300")[2]
        return preview["series"], preview["frame"], len(preview["spots"]), pixels

    from_memory = frame_five(inside)
    assert from_memory[0] in inside and frame_five(outside)[0] in outside and daemon.api(inside)["frame"] == 11
    daemon.restart()
    assert frame_five(inside) == from_memory
    assert "--allow-folder" in daemon.api(f"{outside}?frame=5")["unavailable"]
    assert "does not have it" in daemon.api(f"{inside}?frame=12")["unavailable"]


def test_a_read_token_guards_every_result(daemon):
    daemon.restart("--read-token", "r3ad")
    paths = [path.format(id="a", name="b", preview=1) for path, item in daemon.api("openapi.json")["paths"].items()
             if "get" in item]
    assert [path for path in paths if daemon.request(path, Authorization="Bearer r3a")[0] != 401] == [
        "/", "/healthz", "/api/v1/openapi.json"]
    assert daemon.request("/api/v1/series", Authorization="Bearer r3ad")[0] == 200
    assert daemon.request("/api/v1/series")[0] == 200
    assert daemon.request("/api/v1/next-series", b"{}", Authorization="Bearer r3ad")[0] == 401


def test_a_program_at_the_end_that_hangs_or_fails_holds_nothing_up(beamline):
    program = beamline.folder / "next step"
    program.write_text('#!/bin/sh\ncase $1 in *hang) sleep 600;; *fail) exit 7;; esac\n'
                       'cp "$1/summary.json" "$1/seen$#"\n')
    program.chmod(0o755)
    daemon = beamline.serve("--on-end", program, "--on-end-timeout", "3")
    beamline.collect(1, folder="hang"), beamline.collect(2, folder="fail")
    last = beamline.collect(3, folder="a b; touch c", on_end="/bin/false")
    wait_for((beamline.output / "a b; touch c/seen1").exists)
    assert "on_end: there is no such setting" in last["warnings"][0]["text"]
    wait_for(lambda: [metric(daemon, f'braggd_on_end_total{{result="{each}"}}')
                      for each in ("failed", "timeout")] == [1, 1])
    assert "exited with 7" in daemon.log.read_text() and "is killed after 3 s" in daemon.log.read_text()
    wait_for(lambda: not any(each.read_text() for each in Path(f"/proc/{daemon.pid}/task").glob("*/children")))


@pytest.mark.parametrize("config, status", [("", 0), ("distance = 'far'", 2)])
def test_a_configuration_alone_can_be_checked_before_a_reload(tmp_path, config, status):
    (tmp_path / "braggd.toml").write_text(f"source = 'ipc://{tmp_path}/absent'\n{config}")
    assert run("check", "--config-only", "--config", tmp_path / "braggd.toml").returncode == status
