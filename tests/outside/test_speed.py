"""What was done for speed changes no result. Nothing here is timed."""
import json

import h5py
import numpy as np
import pytest

from test_finishing import run, summary_of

SMALL = "--cell 44,44,52,90,90,90 --resolution 2.8 --background 0.05".split()
KINDS = {"stills": "--space-group P41 --frames 300", "rotation": "--space-group P41212 --frames 90 --oscillation 1"}


def numbers_in(folder):
    """Every file's numbers, without the time and the settings."""
    numbers = {path.name: path.read_bytes().rpartition(b"VERS MTZ")[0] for path in folder.glob("*.mtz")}
    for name, start in (("crystals.stream", "Begin geometry"), ("final.cif", "_refln.")):
        if (folder / name).exists():
            numbers[name] = (folder / name).read_text().partition(start)[2]
    with h5py.File(folder / "results.h5") as file:
        for table in ("frames", "lattices", "reflections"):
            numbers.update({f"{table}/{name}": column[()].tobytes() for name, column in file["entry"][table].items()})
    return numbers


@pytest.mark.parametrize("kind", KINDS)
def test_results_are_the_same_to_the_bit_on_any_number_of_threads(kind, tmp_path):
    run("simulate", "--output", tmp_path / "in", *SMALL, *KINDS[kind].split())
    for threads in (1, 5):
        summary = summary_of("process", tmp_path / "in/master.h5", tmp_path / str(threads), "--threads", threads)
        assert summary["verdict"] == "good"
    one, five = numbers_in(tmp_path / "1"), numbers_in(tmp_path / "5")
    assert len(one["merged.mtz"]) > 10000
    assert [name for name in one if one[name] != five[name]] == []


@pytest.mark.parametrize("file_options, maxshape", [
    ({"userblock_size": 1024}, None),
    ({"libver": "latest"}, None),
    ({"libver": "latest"}, (None, 0, 0)),
    ({"libver": "latest"}, (0, None, 0)),
    ({"libver": "latest"}, (None, None, None)),
])
def test_chunks_are_found_under_every_kind_of_index(file_options, maxshape, tmp_path):
    run("simulate", "--output", tmp_path, *SMALL, "--space-group", "P41", "--frames", 4)
    run("process", tmp_path / "master.h5", "--output", tmp_path / "plain")
    data = (tmp_path / "data_000001.h5").rename(tmp_path / "first.h5")
    with h5py.File(data) as source, h5py.File(tmp_path / "data_000001.h5", "w", **file_options) as target:
        images = source["data"]
        most = maxshape and tuple(length if limit == 0 else limit for limit, length in zip(maxshape, images.shape))
        copy = target.create_dataset("data", images.shape, images.dtype, chunks=images.chunks, maxshape=most,
                                     compression=32008, compression_opts=(0, 4, 2, 0, 2), allow_unknown_filter=True)
        for index in (2, 0, 3, 1):
            copy.id.write_direct_chunk((index, 0, 0), images.id.read_direct_chunk((index, 0, 0))[1])
    run("process", tmp_path / "master.h5", "--output", tmp_path / "copied")
    with h5py.File(tmp_path / "plain/results.h5") as plain, h5py.File(tmp_path / "copied/results.h5") as copied:
        assert len(set(plain["entry/frames/spots"])) > 1
        assert np.array_equal(plain["entry/spots/x"], copied["entry/spots/x"])


def test_the_benchmarks_from_files_and_of_a_long_merge_agree_with_the_truth():
    report = json.loads(run("bench", "--json", "--rows", "files,merge,beamline,workers", "--detector", "1M",
                            "--different", 32, "--frames", 64, "--sweep-frames", 20).stdout)
    assert report["wrong"] == []
    assert {each["row"] for each in report["figures"]} >= {"files", "merge", "beamline", "workers"}
