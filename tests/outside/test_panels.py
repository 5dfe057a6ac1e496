"""Geometry files and plain HDF5 stacks, as a user gives them."""
import json
import re

import h5py
import numpy as np
import pytest

from test_finishing import codes, run, summary_of
from test_headers import REAL, real

CRYSTAL = "--cell 55,55,72,90,90,90 --space-group P41212 --resolution 2.6 --counts 3000".split()
SENSOR = "--sensor-material Si --sensor-thickness 0.45".split()


def geom(truth, lower_error_px=0):
    """The simulator's two modules, as two panels."""
    x, y = truth["beam_centre_px"]
    lines = ["wavelength = 0.9795 A", f"clen = {truth['distance_mm']} mm", "res = 13333.333", "adu_per_photon = 1",
             "data = /data", "dim0 = %", "dim1 = ss", "dim2 = fs", "rigid_group_all = upper,lower"]
    for name, row, error in ("upper", 0, 0), ("lower", 550, lower_error_px):
        fields = {"min_fs": 0, "max_fs": 1027, "min_ss": row, "max_ss": row + 511, "fs": "-x", "ss": "-y",
                  "corner_x": x, "corner_y": y - row + error}
        lines += [f"{name}/{key} = {value}" for key, value in fields.items()]
    return "\n".join(lines) + "\n"


def gap_error_px(text):
    upper, lower = (float(re.search(rf"{name}/corner_y = (\S+)", text)[1]) for name in ("upper", "lower"))
    return lower + 550 - upper


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A folder with the frames, a geometry whose lower panel is 1.5 pixels off, and their results."""
    folder = tmp_path_factory.mktemp("sweep")
    run("simulate", *CRYSTAL, "--frames", 20, "--oscillation", 1, "--output", folder)
    (folder / "stated.geom").write_text(geom(json.loads((folder / "truth.json").read_text()), 1.5))
    data = next(path for path in folder.glob("*.h5") if path.name != "master.h5")
    summary_of("process", data, folder / "results", "--geometry", folder / "stated.geom", "--oscillation", 1, *SENSOR)
    return folder


def test_a_data_file_is_read_by_its_geometry_whose_panels_are_refined(sweep):
    summary = json.loads((sweep / "results/summary.json").read_text())
    assert (summary["verdict"], summary["bravais"], summary["geometry"]["panels"]) == ("good", "tP", 2)
    refined = (sweep / "results/refined.geom").read_text()
    assert abs(gap_error_px(refined)) < 0.3 and "rigid_group_all = upper,lower" in refined


@pytest.mark.parametrize("name", ["refined.geom", "results.h5", "integrated.expt"])
def test_a_refined_geometry_serves_the_next_run(sweep, tmp_path, name):
    assert run("export", sweep / "results", "--format", "dials").returncode == 0
    first = json.loads((sweep / "results/summary.json").read_text())["geometry"]
    settings = summary_of("process", sweep / "master.h5", tmp_path, "--geometry", sweep / "results" / name)["settings"]
    assert settings["beam_centre"] == pytest.approx(first["beam_centre_px"], abs=0.02)
    assert settings["distance"] == pytest.approx(first["distance_mm"], abs=0.01)


def test_an_impossible_geometry_is_refused_with_the_panels_name(sweep, tmp_path):
    stated = (sweep / "stated.geom").read_text()
    (tmp_path / "overlap.geom").write_text(stated + "lower/min_ss = 500\n")
    done = run("process", sweep / "master.h5", "--geometry", tmp_path / "overlap.geom")
    assert done.returncode == 2 and "overlap.geom: panel lower overlaps panel upper" in done.stderr
    (tmp_path / "long.geom").write_text(stated + "lower/max_ss = 1100\n")
    summary = summary_of("process", sweep / "master.h5", tmp_path, "--geometry", tmp_path / "long.geom")
    assert "panel lower lies outside the image" in summary["warnings"][codes(summary).index("no_geometry")]["text"]


def test_frames_in_layers_take_their_mask_energy_and_distance_from_the_file(tmp_path):
    frames = np.zeros((3, 2, 40, 60), "u2")
    frames[:, 1, 10:13, 20:23] = frames[:, 0, 20:23, 30:33] = 500
    mask = np.zeros(frames.shape, "u2")
    mask[:, 0, 15:30, 25:40] = 4
    with h5py.File(tmp_path / "run.cxi", "w") as file:
        file.update({"images": frames, "flags": mask, "energy": [9.9, 10, 10.3], "length": [-20, -20, -20]})
    (tmp_path / "layers.geom").write_text(
        "photon_energy = /energy keV\nclen = /length\ncoffset = 0.1\nres = 1e4\ndata = /images\nmask = /flags\n"
        "mask_bad = 0x4\ndim0 = %\ndim2 = ss\ndim3 = fs\nmin_fs = 0\nmax_fs = 59\nmin_ss = 0\nmax_ss = 39\nfs = x\n"
        "ss = y\ncorner_x = -30\na/dim1 = 0\na/corner_y = 5\nb/dim1 = 1\nb/corner_y = -50\n")
    summary = summary_of("process", tmp_path / "run.cxi", tmp_path, "--geometry", tmp_path / "layers.geom")
    assert (summary["settings"]["wavelength"], summary["settings"]["distance"]) == pytest.approx((1.239842, 80))
    with h5py.File(tmp_path / "results.h5") as results:
        assert list(zip(results["entry/spots/x"], results["entry/spots/y"])) == [(21.5, 51.5)] * 3


@real
@pytest.mark.parametrize("cell", ["", "--cell 61.4,122.6,168,90,90,90 --space-group C2221"])
def test_a_streams_peak_lists_are_indexed_as_often_as_by_crystfel(cell):
    done = run("index", REAL / "field/streams/cspad_5ht2b.stream", *cell.split())
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["chunk"] for line in lines] == list(range(70))
    assert sum(bool(line["lattices"]) for line in lines) >= 32
