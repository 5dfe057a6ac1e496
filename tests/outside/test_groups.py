"""Many crystals in one merge: which are chosen, groups on disk, wavelengths, states, and merging again."""
import json
import shutil
import subprocess
import time

import h5py
import numpy as np
import pytest

from conftest import BRAGGD, ROOT, wait_for
from test_finishing import (FRAMES, PROTEIN, codes, columns, distance_to_a_mate, indices, run, summary_of, write_pdb)
from test_headers import REAL, real

WEDGE = "--cell 55,55,72,90,90,90 --space-group P41212 --resolution 2.6 --background 0.05 --oscillation 1".split()
V1 = ROOT / "tests/formats/v1"


def merged(inputs, output, *options):
    return summary_of("merge", inputs[0], output, *inputs[1:], *options)


def left_out(summary):
    return [each["name"].split("/")[-1] for each in summary["merging"]["members"] if each["left_out"]]


def common_intensities(first, second):
    one, other = (dict(zip(indices(table), table["IMEAN"])) for table in map(columns, (first, second)))
    return np.array([(one[each], other[each]) for each in one if each in other]).T


@pytest.fixture(scope="module")
def wedges(tmp_path_factory):
    """Results folders by name. Another seed is another structure in the same cell."""
    folder = tmp_path_factory.mktemp("wedges")
    recipes = {"a": "", "b": "", "c": "", "d": "", "weak": "--counts 150", "other1": "--seed 2", "other2": "--seed 2",
               "slow": "",  "long": "--wavelength 1.3"}
    for mount, (name, recipe) in enumerate(recipes.items()):
        run("simulate", *WEDGE, "--frames", 10, "--mount", mount, *recipe.split(), "--output", folder / "frames" / name)
        wrong = ["--oscillation", 0.5] if name == "slow" else []
        summary_of("process", folder / "frames" / name / "master.h5", folder / name, *wrong)
    return lambda names: [folder / name for name in names.split()]


def test_exactly_the_members_that_harm_the_merge_are_left_out(wedges, tmp_path):
    summary = merged(wedges("other1 a b slow c weak d other2"), tmp_path)
    assert left_out(summary) == ["other1", "slow", "other2"] and summary["space_group"] == "P 41 21 2"
    assert codes(summary).count("sweep_left_out") == 3 and "several_clusters" in codes(summary)
    other, sound = summary["merging"]["members"][:2]
    assert other["cc"] < 0.3 and other["delta_cc_half"] < -0.05 and sound["cc"] > 0.9


def test_a_wrong_rotation_is_known_from_an_unmerged_file_too(wedges, tmp_path):
    members = merged([each / "unmerged.mtz" for each in wedges("slow a")], tmp_path)["merging"]["members"]
    assert [each["reason"] for each in members] == ["its crystal does not turn as its header says", None]


def test_another_cluster_or_everything_is_merged_on_request(wedges, tmp_path):
    inputs = wedges("other1 a b c other2")
    assert left_out(merged(inputs, tmp_path, "--cluster", 2)) == ["a", "b", "c"]
    assert left_out(merged(inputs, tmp_path, "--keep-all", "--space-group", "P41212")) == []


def test_wavelengths_share_a_scale_and_have_files_of_their_own(wedges, tmp_path):
    summary = merged(wedges("a b long"), tmp_path)
    assert [each["wavelength"] for each in summary["wavelengths"]] == pytest.approx([0.9795, 1.3])
    files = [tmp_path / each["files"][0] for each in summary["wavelengths"]]
    assert list(columns(files[1])) == list(columns(tmp_path / "merged.mtz"))
    first, second = common_intensities(*files)
    assert first.sum() / second.sum() == pytest.approx(1, abs=0.02)


def test_several_masters_are_one_group(wedges, tmp_path):
    masters = [each / "master.h5" for each in wedges("frames/a frames/b")]
    summary = summary_of("process", masters[0], tmp_path / "both", masters[1])
    assert summary["statistics"] == merged(wedges("a b"), tmp_path / "merged")["statistics"]


def test_a_group_outlives_a_kill_and_ends_on_request(daemon):
    def collect(mount, group):
        return daemon.collect([*WEDGE, "--frames", "10", "--mount", str(mount)], group=group)

    for mount in range(3):
        collect(mount, "steady")
    collect(0, "cut"), collect(1, "cut")
    daemon.restart(kill=True)
    assert len(collect(2, "cut")["merging"]["members"]) == 3
    steady, cut = (columns(daemon.folder / "groups" / name / "merged.mtz") for name in ("steady", "cut"))
    assert all(np.array_equal(steady[label], cut[label], equal_nan=True) for label in steady)

    # A blank last wedge takes nothing from the group's result, which says what is missing.
    daemon.collect([*WEDGE, "--frames", "5", "--counts", "0"], group="cut")
    result = json.loads((daemon.folder / "groups/cut/summary.json").read_text())
    assert len(left_out(result)) == len(result["merging"]["members"]) - 3
    assert result["merging"]["missing"]["reflections"] > 0

    assert daemon.request("/api/v1/groups/cut", method="DELETE")[0] == 200
    assert len(collect(3, "cut")["merging"]["members"]) == 1
    daemon.restart("--group-hours", "1e-5")
    assert len(collect(3, "steady")["merging"]["members"]) == 1


def test_a_damaged_member_file_costs_its_group_only_that_member(wedges, tmp_path):
    def add(master):
        return summary_of("process", master, tmp_path, "--group", "g")["merging"]["members"]

    first, second = (each / "master.h5" for each in wedges("frames/a frames/b"))
    add(first)
    assert len(add(first.parent / "../a/master.h5")) == 1
    with next((tmp_path / "groups/g/members").iterdir()).open("r+b") as file:
        file.seek(file.seek(0, 2) // 2)
        file.write(bytes(range(64)))
    assert [each["left_out"] for each in add(second)] == [True, False]


def test_a_range_of_frames_keeps_their_numbers(wedges, tmp_path):
    summary = summary_of("process", wedges("frames/a")[0] / "master.h5", tmp_path, "--frame-range", "3:8")
    assert (summary["first_frame"], summary["frames"]["ok"], summary["end_reason"]) == (3, 5, "finished")


@pytest.mark.parametrize("swmr", [False, True])
def test_files_are_followed_until_they_stop_growing(wedges, tmp_path, swmr):
    shutil.copy(wedges("frames/a")[0] / "master.h5", tmp_path)
    with h5py.File(tmp_path / "master.h5", "r+") as master:
        master["entry/instrument/detector"].require_group("detectorSpecific")["nimages"] = 10
        for number in [] if swmr else range(2, 6):
            master[f"entry/data/data_00000{number}"] = h5py.ExternalLink(f"data_00000{number}.h5", "/data")
    follower = subprocess.Popen([BRAGGD, "process", tmp_path / "master.h5", "--follow", "--idle-timeout", "4",
                                 "--output", tmp_path / "results"])
    frames = np.ones((2, 1062, 1028), "u2")
    with h5py.File(tmp_path / "growing.h5", "w", libver="latest") as growing:
        stack = growing.create_dataset("data", (0, 1062, 1028), "u2", chunks=(1, 1062, 1028),
                                       maxshape=(None, 1062, 1028))
        growing.swmr_mode = True
        if swmr:
            (tmp_path / "data_000001.h5").symlink_to("growing.h5")
        for number in range(1, 4):
            if swmr:
                stack.resize(2 * number, 0)
                stack[-2:] = frames
                stack.flush()
            else:
                with h5py.File(tmp_path / f"data_00000{number}.h5", "w") as file:
                    file.create_dataset("data", data=frames, chunks=(1, 1062, 1028))
            wait_for((tmp_path / "results/frames.jsonl").exists)
            time.sleep(0.5)
    assert follower.wait(60) == 0
    summary = json.loads((tmp_path / "results/summary.json").read_text())
    assert (summary["frames"]["ok"], summary["end_reason"]) == (6, "stopped")


@pytest.mark.parametrize("name", ["rotation", "stills", "stills/crystals.stream"])
def test_results_of_the_first_release_are_merged_again(tmp_path, name):
    before = V1 / name.split("/")[0]
    merged([V1 / name], tmp_path, "--space-group", json.loads((before / "summary.json").read_text())["space_group"])
    assert np.corrcoef(*common_intensities(before / "merged.mtz", tmp_path / "merged.mtz"))[0, 1] > 0.9


def test_a_stream_that_is_cut_short_or_given_beside_its_folder_is_warned_of(tmp_path):
    stream = V1 / "stills/crystals.stream"
    (tmp_path / "cut.stream").write_text(stream.read_text().rpartition("End of reflections")[0])
    whole, cut, twice = (merged(inputs, tmp_path / "out")
                         for inputs in ([stream], [tmp_path / "cut.stream"], [stream.parent, stream]))
    assert not {"frames_lost", "bad_settings"} & set(codes(whole))
    assert (cut["warnings"][0]["code"], cut["warnings"][0]["crystals"]) == ("frames_lost", 1)
    assert "more than once" in twice["warnings"][0]["text"]


def test_light_and_dark_share_an_indexing_and_show_the_moved_atoms(tmp_path):
    """P43 can be indexed in two ways. The frames are dark and light in turn."""
    moved = PROTEIN.copy()
    moved[:2] += 2.5
    for mount, (name, atoms) in enumerate({"dark": PROTEIN, "light": moved}.items()):
        run("simulate", "--pdb", write_pdb(tmp_path / f"{name}.pdb", atoms), *FRAMES, "--frames", 120, "--mount", mount,
            "--mosaicity", 0.25, "--output", tmp_path / name)
    shutil.copy(tmp_path / "dark/master.h5", tmp_path)
    with h5py.File(tmp_path / "data_000001.h5", "w") as file:
        stacks = [h5py.File(tmp_path / name / "data_000001.h5")["data"] for name in ("dark", "light")]
        both = file.create_dataset("data", (240, 1062, 1028), "u2", chunks=(1, 1062, 1028), compression=32008,
                                   compression_opts=(0, 4, 2, 0, 2), allow_unknown_filter=True)
        for frame in range(240):
            both.id.write_direct_chunk((frame, 0, 0), stacks[frame % 2].id.read_direct_chunk((frame // 2, 0, 0))[1])
    reference = ["--reference", tmp_path / "dark.pdb"]
    in_turn = summary_of("process", tmp_path / "master.h5", tmp_path / "run", "--split", 2, *reference)
    (tmp_path / "states.csv").write_text("frame,state\n" + "".join(f"{n},dark\n{n + 1},on\n" for n in range(0, 240, 2)))
    named = merged([tmp_path / "run"], tmp_path / "again", "--split", tmp_path / "states.csv", *reference)
    assert [each["name"] for each in in_turn["states"] + named["states"]] == ["0", "1", "dark", "on"]
    assert (tmp_path / "again/merged_on.mtz").exists() and (tmp_path / "again/difference_on.mtz").exists()
    for state in in_turn["states"][1], named["states"][1]:
        assert state["crystals"] > 100
        for kind, sites in ("difference_peaks", moved[:2]), ("difference_holes", PROTEIN[:2]):
            peaks = [np.array(each["position"]) for each in state[kind][:2]]
            assert all(min(distance_to_a_mate(peak, site) for peak in peaks) < 1 for site in sites)


@real
def test_real_wavelengths_and_a_real_stream(tmp_path):
    summary = merged([REAL / f"field/intensities/brap_{name}.mtz" for name in ("peak", "inflection")], tmp_path)
    peak, inflection = common_intensities(*[tmp_path / each["files"][0] for each in summary["wavelengths"]])
    assert peak.sum() / inflection.sum() == pytest.approx(1, abs=0.01)
    summary = merged([REAL / "field/streams/cspad_5ht2b.stream"], tmp_path, "--space-group", "C2221")
    assert (summary["space_group"], summary["merging"]["crystals"]) == ("C 2 2 21", 32)
