"""Image files, configuration and options as others write them."""

import json
import subprocess

import h5py
import numpy as np
import pytest
from beamline import read_lines
from conftest import BRAGGD
from formats import IMGCIF_HEADER, MINI_HEADER, cbf, chunk, image

FRAMES = np.array([image(counts=10 + n) for n in range(6)])
INTENSITIES = [9 * (9 + n) for n in range(6)]


def run(*arguments):
    return subprocess.run([BRAGGD, *arguments], capture_output=True, text=True, timeout=300)


def process(*arguments):
    """The summary, with each frame's `spot_intensity` and `background`."""
    output = arguments[0].parent / "results"
    done = run("process", *arguments, "--output", output)
    assert done.returncode == 0, done.stderr
    lines = read_lines(output / "frames.jsonl")
    return json.loads((output / "summary.json").read_text()) | {
        key: [each.get(key) for each in lines] for key in ("spot_intensity", "background")}


def put(file, path, value, **attributes):
    file[path] = value
    file[path].attrs.update(attributes)


def write_images(file, name, frames, codec="bslz4", tile=None):
    tile = tile or frames.shape[1:]
    options = {"lz4": (32004, None), "bslz4": (32008, (0, 0, frames.itemsize, 0, 2)),
               "bszstd": (32008, (0, 0, frames.itemsize, 0, 3))}[codec]
    images = file.create_dataset(name, frames.shape, frames.dtype, chunks=(1, *tile), compression=options[0],
                                 compression_opts=options[1], allow_unknown_filter=True)
    for n, row, column in np.ndindex(len(frames), frames.shape[1] // tile[0], frames.shape[2] // tile[1]):
        y, x = row * tile[0], column * tile[1]
        images.id.write_direct_chunk((n, y, x), chunk(frames[n, y:y + tile[0], x:x + tile[1]], codec))


def data_file(path, frames, **options):
    with h5py.File(path, "w") as file:
        write_images(file, "data", frames, **options)
    return h5py.VirtualSource(path.name, "data", frames.shape)


@pytest.fixture
def master(tmp_path):
    """A master that the test fills and closes."""
    return h5py.File(tmp_path / "master.h5", "w")


def finish(master, tmp_path, layout=None):
    if layout:
        master.create_virtual_dataset("entry/data/data", layout)
    master.close()
    return process(tmp_path / "master.h5")


@pytest.mark.parametrize("codec", ["bslz4", "bszstd", "lz4"])
@pytest.mark.parametrize("tile", [None, (16, 32)])
def test_linked_files_in_any_chunks(master, tmp_path, codec, tile):
    for number in 1, 2:
        data_file(tmp_path / f"part{number}.h5", FRAMES[3 * number - 3:3 * number], codec=codec, tile=tile)
        master[f"entry/data/data_{number:06}"] = h5py.ExternalLink(f"part{number}.h5", "data")
    assert finish(master, tmp_path)["spot_intensity"] == INTENSITIES


def test_a_virtual_dataset_of_interleaved_files_and_its_missing_one(master, tmp_path):
    layout = h5py.VirtualLayout((7, 48, 64), "i8")
    for first in 0, 1:
        layout[first:6:2] = data_file(tmp_path / f"writer{first}.h5", FRAMES[first::2])
    assert finish(master, tmp_path, layout)["spot_intensity"] == INTENSITIES + [None]

    (tmp_path / "writer1.h5").unlink()
    refused = run("process", tmp_path / "master.h5")
    assert refused.returncode == 2 and "writer1.h5 is missing" in refused.stderr


def test_a_virtual_dataset_that_takes_part_of_a_linked_file_and_has_channels(master, tmp_path):
    data_file(tmp_path / "all.h5", FRAMES)
    master["entry/data/data_000001"] = h5py.ExternalLink("all.h5", "data")
    layout = h5py.VirtualLayout((2, 2, 48, 64), "u2")
    layout[:, 1] = h5py.VirtualSource(".", "/entry/data/data_000001", FRAMES.shape)[:2]
    layout[:, 0] = h5py.VirtualSource(".", "/entry/data/data_000001", FRAMES.shape)[4:]
    assert finish(master, tmp_path, layout)["spot_intensity"] == INTENSITIES[4:]


def test_a_module_that_a_virtual_dataset_lacks_is_masked(master, tmp_path):
    layout = h5py.VirtualLayout(FRAMES.shape, "u2")
    layout[:, :32] = data_file(tmp_path / "module.h5", FRAMES[:, :32])
    master["entry/instrument/detector/pixel_mask"] = (np.arange(48 * 64).reshape(48, 64) == 0).astype("i4")
    summary = finish(master, tmp_path, layout)
    assert (summary["spot_intensity"], summary["background"]) == (INTENSITIES, [1] * 6)


@pytest.mark.parametrize("underload, background", [(None, 1), (-32767, 0.5)])
def test_negative_pixels_are_flags_unless_the_file_says_that_they_are_valid(master, tmp_path, underload, background):
    frames = FRAMES[:1].astype("i4")
    frames[:, 36:] = -1
    write_images(master, "entry/data/data", frames)
    if underload:
        master["entry/instrument/detector/underload_value"] = underload
    assert finish(master, tmp_path)["background"] == [pytest.approx(background, abs=0.02)]


def test_a_damaged_field_that_only_frames_need_fails_those_frames(master, tmp_path):
    write_images(master, "entry/data/data", FRAMES[:1].astype("i4"))
    field = master.create_dataset("entry/instrument/detector/underload_value", (1,), "i4", compression="gzip")
    field.id.write_direct_chunk((0,), b"not gzip")
    master.close()
    assert run("process", tmp_path / "master.h5", "--output", tmp_path).returncode == 2
    assert [each["status"] for each in read_lines(tmp_path / "frames.jsonl")] == ["corrupt"]


def test_chains_in_other_units_with_a_reversed_size(master, tmp_path):
    write_images(master, "entry/data/data", FRAMES)
    detector, slide, turn = "entry/instrument/detector", {"transformation_type": "translation"}, "rotation"
    put(master, "entry/sample/beam/incident_energy", 12.3984198, units="keV")
    put(master, f"{detector}/module/data_size", [64, 48])
    for name, vector in ("fast", [-1, 0, 0]), ("slow", [0, -1, 0]):
        put(master, f"{detector}/module/{name}_pixel_direction", 75, units="um", vector=vector, offset=[2, 1, 0],
            offset_units="mm", depends_on="../axes/z", **slide)
    put(master, f"{detector}/axes/z", 10, units="cm", vector=[0, 0, 1], depends_on="arm", **slide)
    put(master, f"{detector}/axes/arm", np.pi / 2, units="rad", vector=[0, 1, 0], depends_on=".",
        transformation_type=turn)
    master["entry/sample/depends_on"] = "axes/phi"
    put(master, "entry/sample/axes/phi", np.arange(6) / 4, units="deg", vector=[1, 0, 0], depends_on="chi",
        transformation_type=turn)
    put(master, "entry/sample/axes/chi", 90, units="deg", vector=[0, 0, 1], depends_on=".", transformation_type=turn)
    settings = finish(master, tmp_path)["settings"]
    assert settings["detector_pose"]["origin_mm"] == pytest.approx([100, 1, -2], abs=1e-4)
    assert settings["detector_pose"]["fast"] == [0, 0, 1]
    assert (settings["wavelength"], settings["oscillation"], settings["rotation_axis"]) == (1, 0.25, [0, 1, 0])


def test_a_file_that_this_hdf5_cannot_open_names_the_other_build(master, tmp_path):
    master.close()
    data = bytearray((tmp_path / "master.h5").read_bytes())
    data[8] = 9  # the superblock's version
    (tmp_path / "master.h5").write_bytes(data)
    refused = run("process", tmp_path / "master.h5")
    assert refused.returncode == 2 and "1.14" in refused.stderr and "conda-forge" in refused.stderr


def cbf_file(tmp_path, header=MINI_HEADER, pixels=FRAMES[0], name="a.cbf"):
    (tmp_path / name).write_bytes(cbf(pixels, header))
    return tmp_path / name


@pytest.mark.parametrize("usual, other", [
    ("172e-6 m x 172e-6 m", "1.720000e-04 m"), ("0.000450 m", "450.000000 m"), ("# Count_cutoff 100 counts\n", ""),
    ("header_contents\n;", "header_convension 'XDS special'\n;\n;"), ("Wavelength", "Wavelength:"),
    ("(30, 20)", "( 30.00,20.00 )"), ("Angle_increment", "Omega_increment"), ("Silicon sensor", "Flux\n# CdTe sensor")])
def test_minicbf_variants(tmp_path, usual, other):
    assert usual in MINI_HEADER
    plain = process(cbf_file(tmp_path))
    assert (plain["settings"]["beam_centre"], plain["settings"]["distance"]) == ([30, 20], 100)
    assert process(cbf_file(tmp_path, MINI_HEADER.replace(usual, other)))["settings"] == plain["settings"]


def test_a_minicbf_with_no_increment_and_unflagged_gaps(tmp_path):
    pixels = image(shape=(407, 487))
    pixels[195:212] = 0
    header = MINI_HEADER.replace("# Angle_increment 0.5 deg.\n", "")
    summary = process(*[cbf_file(tmp_path, header.replace("10 deg", f"{angle} deg"), pixels, f"{n}.cbf")
                        for n, angle in enumerate([359.75, 0])])
    assert (summary["settings"]["oscillation"], summary["background"]) == (0.25, [1, 1])


def test_full_imgcif_wins_over_the_plain_header(tmp_path):
    settings = process(cbf_file(tmp_path, MINI_HEADER + "\n" + IMGCIF_HEADER))["settings"]
    assert (settings["wavelength"], settings["oscillation"], settings["rotation_axis"]) == (0.7, 0.25, [0, 0, -1])
    assert settings["detector_pose"]["origin_mm"] == pytest.approx([3, 51.732, 85.603], abs=1e-3)


def test_a_mask_file(tmp_path):
    with h5py.File(tmp_path / "mask.h5", "w") as file:
        file["mask"] = image() > 1
    for mask in tmp_path / "mask.h5", cbf_file(tmp_path, "", image() - 1, "mask.cbf"):
        assert process(cbf_file(tmp_path), "--mask", mask)["spot_intensity"] == [0]
    wrong = process(cbf_file(tmp_path, pixels=image(shape=(30, 30))), "--mask", mask)
    assert "it is 64 x 48" in wrong["warnings"][0]["text"]


def test_settings_as_people_type_and_save_them(tmp_path):
    file, config = cbf_file(tmp_path), tmp_path / "braggd.toml"
    clean = process(file, "--cell", "79,79,38,90,90,90", "--space-group", "P43212")["settings"]
    for typed in (["--cell", "79 79 38 90 90 90", "--space-group", "p43212"],
                  "--cell 79, 79, 38, 90, 90, 90 --space-group P 43 21 2".split(),
                  ["--cell=(79 Å; 79 Å; 38 Å; 90°; 90°; 90°)", "--space-group", " 96 "]):
        assert process(file, *typed)["settings"] == clean
    for saved in ('\ufeffcell = "79 79 38  90 90 90"\r\nspace_group = 96\r\n',
                  'cell = [79, 79.0, 38, 90, 90, 90]\nspace-group = "P4(3)2(1)2"'):
        config.write_bytes(saved.encode())
        assert process(file, "--config", config)["settings"] == clean


def test_a_slip_of_the_hand_gets_a_suggestion(tmp_path):
    (tmp_path / "braggd.toml").write_text("beam_center = [1, 2]")
    (tmp_path / "spots.json").write_bytes('\ufeff{\r\n"wavelength": 1,\r\n"rotaton": {}}\r\n'.encode())
    for arguments, meant in [(["serve", "--config", tmp_path / "braggd.toml"], "beam_centre"),
                             (["process", "a.cbf", "--distanse", "9"], "--distance"),
                             (["index", tmp_path / "spots.json"], "rotation")]:
        refused = run(*arguments)
        assert refused.returncode == 2 and f"did you mean {meant}?" in refused.stderr


def test_spots_that_fit_a_wrong_cell_by_coincidence_give_no_lattice(tmp_path):
    # A ninth of one frame's spots fit this cell, and those form a small lattice by themselves.
    run("simulate", "--frames", "5", "--oscillation", "0.2", "--output", tmp_path)
    assert process(tmp_path / "master.h5")["indexed"] == 5
    assert process(tmp_path / "master.h5", "--cell", "50,60,70,90,90,90")["indexed"] == 0
