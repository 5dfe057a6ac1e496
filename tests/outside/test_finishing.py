"""The finished data set and the first map, from a simulated crystal whose atoms are known."""
import gzip
import json
import re
import subprocess
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from conftest import BRAGGD
from formats import Stream2
from test_formats import read_mtz

CELL = np.array([38.0, 38.0, 44.0])
RANDOM = np.random.default_rng(5)
PROTEIN = RANDOM.uniform(0, 1, (120, 3)) * CELL
SELENIUM = np.array([11.0, 5.0, 7.0])
FRAMES = "--resolution 2.4 --background 0.05 --wavelength 0.97".split()


def run(*arguments):
    return subprocess.run([BRAGGD, *map(str, arguments)], capture_output=True, text=True)


def summary_of(command, source, folder, *options):
    done = run(command, source, "--output", folder, *options)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "summary.json").read_text())


def write_pdb(path, carbons, seleniums=(), cell=CELL, group="P 43"):
    lines = ["CRYST1%9.3f%9.3f%9.3f  90.00  90.00  90.00 %s" % (*cell, group)]
    for n, (element, at) in enumerate([("C", each) for each in carbons] + [("SE", each) for each in seleniums], 1):
        lines.append("ATOM  %5d %2s   UNK A%4d    %8.3f%8.3f%8.3f  1.00 20.00          %2s"
                     % (n, element, n, *at, element))
    path.write_text("\n".join(lines) + "\nEND\n")
    return path


def columns(path):
    return {label: values for (label, _), values in read_mtz(path).items()}


def indices(table):
    return list(zip(*(table[axis].astype(int) for axis in "HKL")))


def codes(summary):
    return [each["code"] for each in summary["warnings"]]


def cif_loop(text, category):
    tags, rows = re.search(rf"loop_\n((?:_{category}\.\S+\n)+)((?:[^_\n].*\n)+)", text).groups()
    values = np.array([row.split() for row in rows.splitlines()])
    return {tag.split(".")[1]: values[:, i] for i, tag in enumerate(tags.split())}


def distance_to_a_mate(position, site):
    """In P43."""
    x, y, z = site / CELL
    offsets = np.array([[x, y, z], [-x, -y, z + 0.5], [-y, x, z + 0.75], [y, -x, z + 0.25]]) - position / CELL
    return np.linalg.norm((offsets - np.round(offsets)) * CELL, axis=1).min()


@pytest.fixture(scope="module")
def crystal(tmp_path_factory):
    """A folder with the true model, the frames and their results."""
    folder = tmp_path_factory.mktemp("crystal")
    write_pdb(folder / "true.pdb", PROTEIN, [SELENIUM])
    run("simulate", "--pdb", folder / "true.pdb", *FRAMES, "--frames", 60, "--oscillation", 2, "--output", folder)
    summary_of("process", folder / "master.h5", folder / "results", "--data-collection-id", 77)
    return folder


@pytest.fixture
def merge(crystal, tmp_path):
    return lambda *options: summary_of("merge", crystal / "results/unmerged.mtz", tmp_path / "out", *options)


def test_the_finished_files_agree_with_each_other(crystal):
    folder = crystal / "results"
    summary = json.loads((folder / "summary.json").read_text())
    table, final, merged = summary["table_one"], columns(folder / "final.mtz"), columns(folder / "merged.mtz")
    measured = np.isfinite(final["IMEAN"])
    assert table["limited_by"] == "detector" and 1.8 < table["overall"]["d_min"] <= 2.4
    assert table["wilson_b"] == pytest.approx(20, abs=5) and table["frames_left_out"] == []
    assert measured.sum() == table["overall"]["unique"] < len(merged["H"])
    assert measured.mean() == pytest.approx(table["overall"]["completeness"], abs=0.005)
    assert np.isfinite(final["FreeR_flag"]).all() and (final["F"][measured] > 0).all()
    strong = final["IMEAN"] > 10 * final["SIGIMEAN"]
    assert np.quantile(np.abs(final["F"] ** 2 / final["IMEAN"] - 1)[strong], 0.95) < 0.02
    assert dict(zip(indices(merged), merged["FreeR_flag"])).items() >= {
        (index, flag) for index, flag, seen in zip(indices(final), final["FreeR_flag"], measured) if seen}
    assert [each["operators"] for each in summary["warnings"] if each["code"] == "indexing_ambiguity"] == [["k,h,-l"]]

    text = (folder / "final.cif").read_text()
    assert (cif_loop(text, "refln")["status"] == "f").sum() == (final["FreeR_flag"][measured] == 0).sum()
    unmerged = cif_loop(text, "diffrn_refln")
    present = (unmerged["index_h"] != "0") | (unmerged["index_k"] != "0") | (unmerged["index_l"].astype(int) % 4 == 0)
    sigmas = unmerged["intensity_sigma"][present].astype(float)
    assert len(sigmas) == table["overall"]["observations"]
    assert (sigmas ** -2).sum() == pytest.approx(np.nansum(final["SIGIMEAN"] ** -2), rel=1e-3)

    xml = ElementTree.parse(folder / "ispyb.xml")
    outer = xml.find(".//AutoProcScalingStatistics[scalingStatisticsType='outerShell']")
    assert float(outer.findtext("completeness")) == pytest.approx(100 * table["outer"]["completeness"], abs=0.02)
    assert (xml.findtext(".//dataCollectionId"), xml.findtext(".//endImageNumber")) == ("77", "60")
    for name in "final.mtz", "final.cif", "ispyb.xml", "report.html":
        content = (folder / name).read_bytes().replace(b"\n", b"").replace(b" ", b"")
        assert b"braggd" + summary["braggd_version"].encode() in content and b"master.h5" in content, name


def test_the_users_limits_replace_the_estimate(merge, tmp_path):
    table = merge("--d-min", 3, "--d-max", 10)["table_one"]
    final = columns(tmp_path / "out/final.mtz")
    d = 1 / np.linalg.norm(np.array(indices(final)) / CELL, axis=1)
    assert (table["limited_by"], table["overall"]["d_min"], table["overall"]["d_max"]) == ("user", 3, 10)
    assert (d.min(), d.max()) == pytest.approx((3, 10), rel=0.05)
    assert "bad_settings" in codes(merge("--d-min", 0.5))


@pytest.mark.parametrize("exchanged", [False, True])
def test_a_turned_model_gives_the_indexing_and_finds_the_missing_atom(merge, tmp_path, exchanged):
    def other_way(at):
        return at[..., [1, 0, 2]] * [1, 1, -1] if exchanged else at
    cosine, sine = np.cos(np.radians(1)), np.sin(np.radians(1))
    turned = (PROTEIN - CELL / 2) @ [[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]] + CELL / 2
    summary = merge("--reference", write_pdb(tmp_path / "apo.pdb", other_way(turned)))
    assert summary["space_group"] == "P 43" and summary["space_group_alternatives"] == [] and codes(summary) == []
    for peaks in summary["model"]["difference_peaks"], summary["model"]["anomalous_peaks"]:
        assert peaks[0]["height_sigma"] > 15 and distance_to_a_mate(peaks[0]["position"], other_way(SELENIUM)) < 0.5
    assert {"FWT", "PHWT", "DELFWT", "PHDELWT", "FAN", "PHAN"} < set(columns(tmp_path / "out/maps.mtz"))
    assert "first look" in (tmp_path / "out/report.html").read_text()


def test_the_true_model_fits_and_the_results_serve_as_references(crystal, merge, tmp_path):
    first = summary_of(
        "merge", crystal / "results/unmerged.mtz", tmp_path / "first", "--reference", crystal / "true.pdb")
    assert first["model"]["r_work"] < 0.08 and first["model"]["rms_shift"] < 0.1
    (tmp_path / "data").write_bytes(gzip.compress((tmp_path / "first/final.cif").read_bytes()))
    for reference in tmp_path / "first/final.mtz", tmp_path / "data":
        assert merge("--reference", reference)["references"][0]["gave"] == ["symmetry", "indexing", "free_flags"]
        assert columns(tmp_path / "out/final.mtz")["F(+)"] == pytest.approx(
            columns(tmp_path / "first/final.mtz")["F(+)"], nan_ok=True)


def test_flags_in_phenixs_convention_are_kept_and_extended(merge, tmp_path):
    free = {(h, k, n): int(RANDOM.random() < 0.1) for h in range(9) for k in range(1, 9) for n in range(9)}
    items = zip(["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"], [*CELL, 90, 90, 90])
    (tmp_path / "flags.cif").write_text(
        "data_flags\n_symmetry.space_group_name_H-M 'P 43'\n" + "".join("_cell.%s %s\n" % each for each in items)
        + "loop_\n_refln.index_h\n_refln.index_k\n_refln.index_l\n_refln.pdbx_r_free_flag\n"
        + "".join("%d %d %d %d\n" % (*index, flag) for index, flag in free.items()))
    assert "indexing_ambiguity" in codes(merge("--reference", tmp_path / "flags.cif"))
    final = columns(tmp_path / "out/final.mtz")
    flags = dict(zip(indices(final), final["FreeR_flag"]))
    assert all(flags[index] == 1 - flag for index, flag in free.items())
    assert np.mean([flag == 0 for index, flag in flags.items() if index not in free]) == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize("cell, reason", [(CELL, "correlate"), (CELL * [1, 1, 1.3], "its cell")])
def test_another_crystals_model_is_warned_of_and_not_used(merge, tmp_path, cell, reason):
    summary = merge("--reference", write_pdb(tmp_path / "other.pdb", RANDOM.uniform(0, 38, (120, 3)), cell=cell))
    warning, = [each for each in summary["warnings"] if each["code"] == "reference_mismatch"]
    assert reason in warning["reason"] and warning["file"].endswith("other.pdb")
    assert summary["model"] is None and (tmp_path / "out/final.mtz").exists()


@pytest.mark.parametrize("name, length, cause", [
    ("results/unmerged.mtz", None, "unmerged"), ("results/final.mtz", 900, "cut short"),
    ("truth.json", None, "not a PDB"), ("true.pdb", 55, "no atoms"), ("true.pdb", 0, "empty")])
def test_a_bad_reference_is_refused_with_its_name_and_the_cause(crystal, tmp_path, name, length, cause):
    (tmp_path / "bad").write_bytes((crystal / name).read_bytes()[:length])
    done = run("merge", crystal / "results/unmerged.mtz", "--reference", tmp_path / "bad", "--output", tmp_path)
    assert done.returncode == 2 and str(tmp_path / "bad") in done.stderr and cause in done.stderr


def test_a_series_may_name_files_only_inside_an_allowed_folder(beamline, tmp_path):
    allowed = tmp_path / "models"
    allowed.mkdir()
    write_pdb(allowed / "inside.pdb", PROTEIN)
    (allowed / "link.pdb").symlink_to(write_pdb(tmp_path / "models-not.pdb", PROTEIN))
    beamline.serve("--allow-folder", allowed)
    refused = ["../models-not.pdb", "link.pdb", str(tmp_path / "models-not.pdb"), "absent.pdb"]
    stream = Stream2()
    beamline.send(stream.start(1, 1, reference=["inside.pdb", *refused]),
                  stream.frame(1, 0), stream.end(1))
    texts = [each["text"] for each in beamline.ended()["warnings"] if each["code"] == "bad_settings"]
    assert texts == [f"A setting was left out. reference: {name}: there is no such file inside an --allow-folder"
                     for name in refused]


def test_the_exports_have_the_reflections_on_their_geometry(crystal, tmp_path):
    tmp_path /= "new"
    for program in "xds", "dials":
        assert run("export", crystal / "results", "--format", program, "--output", tmp_path).returncode == 0
    text = (tmp_path / "XDS_ASCII.HKL").read_text()
    rows = np.loadtxt(tmp_path / "XDS_ASCII.HKL", comments="!")
    assert np.sort(rows[:, 3]) == pytest.approx(np.sort(columns(crystal / "results/unmerged.mtz")["I"]), rel=1e-3)

    def value(key):
        return np.array(re.search(rf"{key}=([-\d. ]+)", text)[1].split(), float)
    # Each reflection's ray, turned back to angle 0, must give its index.
    fast, slow = value("X-AXIS"), value("Y-AXIS")
    rays = (np.outer((rows[:, 5] - value("ORGX")) * value("QX"), fast)
            + np.outer((rows[:, 6] - value("ORGY")) * value("QY"), slow) + value("DISTANCE") * np.cross(fast, slow))
    q = (rays / np.linalg.norm(rays, axis=1)[:, None] - value("BEAM_DIRECTION")) / value("WAVELENGTH")
    axis = value("ROTATION_AXIS")
    back = -np.radians(value("STARTING_ANGLE") + rows[:, 7:8] * value("OSCILLATION_RANGE"))
    q = q * np.cos(back) + np.cross(axis, q) * np.sin(back) + np.outer(q @ axis, axis) * (1 - np.cos(back))
    assert np.abs(q @ np.array([value(f"CELL_{name}-AXIS") for name in "ABC"]).T - rows[:, :3]).max() < 0.1
    assert f"{crystal}/??????.h5" in (tmp_path / "XDS.INP").read_text()

    experiments = json.loads((tmp_path / "integrated.expt").read_text())
    assert experiments["crystal"][0]["real_space_c"] == pytest.approx(value("CELL_C-AXIS") * [1, -1, -1], abs=0.05)
    assert experiments["imageset"][experiments["experiment"][0]["imageset"]]["template"] == f"{crystal}/master.h5"
    assert experiments["experiment"][0]["identifier"].encode() in (tmp_path / "integrated.refl").read_bytes()[:200]
    assert run("export", tmp_path, "--format", "xds").returncode == 2


def test_stills_take_the_models_indexing_and_their_stream_names_images_that_exist(crystal, tmp_path):
    run("simulate", "--pdb", crystal / "true.pdb", *FRAMES, "--frames", 80, "--mosaicity", 0.3, "--output", tmp_path)
    summary = summary_of("process", tmp_path / "master.h5", tmp_path / "out", "--reference", crystal / "true.pdb")
    assert summary["space_group"] == "P 43" and summary["model"]["r_work"] < 0.25
    text = (tmp_path / "out/crystals.stream").read_text()
    name, event = re.findall(r"^Image filename: (.*)\nEvent: //(\d+)$", text, re.M)[-1]
    with h5py.File(name) as file:
        assert int(event) < len(file[re.search(r"^data = (.*)", text, re.M)[1]]) == 80


def test_data_that_cannot_be_merged_still_get_a_report(tmp_path):
    run("simulate", "--frames", 2, "--hit-rate", 0, "--output", tmp_path)
    summary = summary_of("process", tmp_path / "master.h5", tmp_path / "out")
    assert summary["table_one"] is None and not (tmp_path / "out/final.mtz").exists()
    assert summary["verdict"] == "unusable" and summary["verdict_reason"] in (tmp_path / "out/report.html").read_text()
