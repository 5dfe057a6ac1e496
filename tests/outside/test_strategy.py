"""A strategy's promise against the data that it gives. bench/strategy.py does the same for twelve crystals."""
import json
import math

import pytest

from test_finishing import run, summary_of

CRYSTAL = "--cell 48,48,61,90,90,90 --space-group P41 --background 0.05".split()
AIM = "--target-resolution 2.6".split()


def simulate(folder, start, frames, step=1, edge=2.6, *options):
    run("simulate", *CRYSTAL, "--start", start, "--frames", frames, "--oscillation", step, "--resolution", edge,
        *options, "--output", folder)
    return folder / "master.h5"


def plan_for(*arguments):
    done = run("strategy", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def collect(plan, folder, *options):
    edge = 0.9795 / 2 / math.sin(math.atan(514 * 0.075 / plan["distance_mm"]) / 2)
    frames = math.ceil(plan["range_deg"] / 2)
    master = simulate(folder / f"frames{frames}", plan["start_deg"], frames, plan["range_deg"] / frames, edge)
    summary = summary_of("process", master, folder, "--space-group", "P41", "--d-min", plan["resolution"], *options)
    return summary["table_one"]["overall"]


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    return [simulate(folder / str(start), start, 2, 0.5, 3) for start in (0, 90)]


def test_the_promised_anomalous_completeness_is_collected(shots, tmp_path):
    plan = plan_for(*shots, *AIM, "--space-group", "P41", "--anomalous", "--target-completeness", 0.9)
    assert (plan["laue_group"], plan["laue_group_assumed"], plan["reaches_target"]) == ("4/m", False, True)
    assert plan["resolution"] == 2.6 and plan["oscillation_deg"] <= plan["widest_oscillation_deg"]
    assert collect(plan, tmp_path)["anomalous_completeness"] == pytest.approx(plan["completeness"], abs=0.02)


def test_the_lowest_laue_group_is_assumed_and_what_the_group_has_is_allowed_for(shots, tmp_path):
    alone = plan_for(*shots, *AIM)
    assert (alone["laue_group"], alone["laue_group_assumed"]) == ("4/m", True) and "lowest" in alone["text"]
    collect(alone | {"range_deg": 20}, tmp_path, "--group", "sample")
    rest = plan_for(*shots, *AIM, "--group", "sample", "--output", tmp_path)
    assert rest["completeness_before"] > 0.3 and rest["range_deg"] <= alone["range_deg"] - 15
    assert collect(rest, tmp_path, "--group", "sample")["completeness"] >= rest["completeness"]


def test_a_weaker_screening_asks_for_more_exposure(tmp_path):
    strong, weak = (plan_for(simulate(tmp_path / str(counts), 0, 4, 1, 2.6, "--counts", counts), *AIM)
                    for counts in (150, 50))
    dose = [each["exposure_factor"] / each["oscillation_deg"] for each in (strong, weak)]
    assert dose[1] > 2 * dose[0]


def test_what_cannot_be_done_is_said(shots, tmp_path):
    plan = plan_for(*shots, "--space-group", "P1", "--target-resolution", 1.5, "--target-completeness", 1,
                    "--min-distance", 150)
    assert plan["distance_mm"] == 150 and plan["resolution"] > 3 and "does not reach the target" in plan["text"]
    assert not plan["reaches_target"] and "turn the crystal" in plan["text"]
    blank = run("strategy", simulate(tmp_path, 0, 2, 1, 3, "--counts", 0))
    assert (blank.returncode, blank.stdout) == (3, "") and "No frame diffracts" in blank.stderr
    moved = run("strategy", shots[0], simulate(tmp_path / "moved", 90, 2, 0.5, 3, "--mount", 1))
    assert moved.returncode == 3 and "different orientations" in moved.stderr
    assert plan["axis_tested"] and not plan_for(shots[0])["axis_tested"]
    unlike = run("strategy", shots[0], tmp_path / "master.h5")
    assert unlike.returncode == 2 and "each master must be one wedge" in unlike.stderr


def test_a_sweep_gives_one_strategy_from_its_first_degrees(daemon):
    summary = daemon.collect([*CRYSTAL, "--frames", "12", "--oscillation", "1", "--resolution", "3"], strategy=True)
    assert [each["code"] for each in summary["decisions"]] == ["strategy"] and summary["space_group"]
