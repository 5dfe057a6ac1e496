"""tests/formats/ keeps files of each format version, as the recipes here gave them. They are never rewritten."""

import json
import re
import subprocess

import h5py
import numpy as np
import pytest

from beamline import read_lines
from conftest import BRAGGD, ROOT

VERSIONS = sorted(ROOT.glob("tests/formats/v*"))
CRYSTAL = "--cell 45,45,45,90,90,90 --space-group P432 --resolution 5 --background 0.01".split()
RECIPES = {"rotation": ["--frames", "16", "--oscillation", "1"], "stills": ["--frames", "24", "--mosaicity", "0.2"]}


def braggd(*arguments):
    subprocess.run([BRAGGD, *arguments], check=True, stdout=subprocess.DEVNULL)


def read_mtz(path):
    """Its columns, by their labels and types."""
    data = path.read_bytes()
    start = 4 * (int.from_bytes(data[4:8], "little") - 1)
    records = [data[at:at + 80].decode("latin-1").split() for at in range(start, data.index(b"END   ", start), 80)]
    labels = [tuple(record[1:3]) for record in records if record[0] == "COLUMN"]
    count, = [int(record[2]) for record in records if record[0] == "NCOL"]
    assert b"MTZENDOFHEADERS" in data[-80:]
    return dict(zip(labels, np.frombuffer(data[80:start], "<f4").reshape(count, len(labels)).T))


def read_hdf5(path):
    """Every dataset and attribute."""
    def read(name, item):
        found.update({f"{name}@{key}": np.asarray(value) for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = np.asarray(item[()])

    found = {}
    with h5py.File(path) as file:
        read("", file)
        file.visititems(read)
    return found


def json_layout(value, at=""):
    """The type at each path, where there is one."""
    if isinstance(value, dict):
        return set().union(*[json_layout(item, f"{at}/{key}") | {f"{at}/{key}"} for key, item in value.items()])
    if isinstance(value, list):
        return set().union(*[json_layout(item, at + "[]") for item in value])
    return set() if value is None else {(at, "number" if type(value) in (int, float) else type(value).__name__)}


def layout(path):
    """What a reader relies on: names, types and units."""
    match path.suffix:
        case ".json" | ".jsonl":
            return json_layout(read_lines(path) if path.suffix == ".jsonl" else json.loads(path.read_text()))
        case ".h5":
            return {(name, value.dtype.kind, value.shape[1:], str(value) if name.endswith("@units") else "")
                    for name, value in read_hdf5(path).items()}
        case ".mtz":
            return set(read_mtz(path))
    return set(re.findall(r"^(?:-+ .*|[A-Za-z][A-Za-z_/ ]*[:=])", path.read_text(), re.M))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def kept(request):
    return request.param


@pytest.mark.parametrize("kind", RECIPES)
def test_the_kept_files_open_whole_and_agree_with_each_other(kept, kind):
    summary = json.loads((kept / kind / "summary.json").read_text())
    frames, tables = read_lines(kept / kind / "frames.jsonl"), read_hdf5(kept / kind / "results.h5")
    versions = {each["format_version"] for each in [summary, *frames]} | {int(tables["@format_version"])}
    assert versions == {int(kept.name[1:])}
    assert list(tables["entry/frames/spots"]) == [each["spots"] for each in frames]
    assert len(tables["entry/spots/x"]) == sum(each["spots"] for each in frames) > 0
    overall = summary["statistics"]["overall"]
    assert np.isfinite(read_mtz(kept / kind / "merged.mtz")["IMEAN", "J"]).sum() == overall["unique"]
    if kind == "rotation":
        assert len(read_mtz(kept / kind / "unmerged.mtz")["I", "J"]) == overall["observations"]
    else:
        stream = (kept / kind / "crystals.stream").read_text()
        assert stream.count("--- End crystal") == len(tables["entry/lattices/frame"]) > 0


@pytest.mark.parametrize("kind", RECIPES)
def test_a_reader_of_the_kept_files_finds_the_same_in_new_ones(kept, kind, tmp_path):
    braggd("simulate", *CRYSTAL, *RECIPES[kind], "--output", tmp_path / "frames")
    braggd("process", tmp_path / "frames/master.h5", "--output", tmp_path / kind, "--target-multiplicity", "1")
    for path in (kept / kind).iterdir():
        assert layout(path) and layout(path) - layout(tmp_path / kind / path.name) == set(), path.name


def test_a_kept_unmerged_file_is_merged_again(kept, tmp_path):
    braggd("merge", kept / "rotation/unmerged.mtz", "--output", tmp_path)
    old, new = read_mtz(kept / "rotation/merged.mtz"), read_mtz(tmp_path / "merged.mtz")
    for column in [("H", "H"), ("K", "H"), ("L", "H"), ("FreeR_flag", "I")]:
        assert list(new[column]) == list(old[column])
    assert np.corrcoef(new["IMEAN", "J"], old["IMEAN", "J"])[0, 1] > 0.999


def test_a_kept_simulation_is_processed_with_a_kept_configuration(kept, tmp_path):
    braggd("process", kept / "simulated/master.h5", "--config", kept / "braggd.toml", "--output", tmp_path)
    frame, = read_lines(tmp_path / "frames.jsonl")
    truth = json.loads((kept / "simulated/truth.json").read_text())
    assert frame["lattices"][0]["cell"] == pytest.approx(truth["cell"], rel=0.01)
