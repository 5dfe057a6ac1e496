"""Headers and settings that are unusual or wrong: each is read rightly, or is said to be unreadable."""

import json
import os
import socket
import subprocess
from pathlib import Path

import cbor2
import h5py
import numpy as np
import pytest
import zmq
from beamline import codes, read_lines
from conftest import BRAGGD, ROOT
from formats import IMGCIF_HEADER, MINI_HEADER, Stream1, Stream2, image
from test_files import FRAMES, cbf_file, data_file, process, put, run, write_images

REAL = Path(os.environ.get("BRAGGD_TEST_DATA", ROOT / "../shared/data"))
real = pytest.mark.skipif(not REAL.exists(), reason="there are no real data")


def nxmx(folder, fill):
    with h5py.File(folder / "master.h5", "w") as master:
        fill(master)
    return folder / "master.h5"


def scan(folder, starts, **beside):
    def fill(master):
        write_images(master, "entry/data/data", FRAMES)
        master["entry/sample/depends_on"] = "axes/omega"
        put(master, "entry/sample/axes/omega", starts, units="deg", vector=[-1, 0, 0], transformation_type="rotation")
        for name, values in beside.items():
            master[f"entry/sample/axes/omega_{name}"] = values
    return process(nxmx(folder, fill))


def angles(folder):
    return [each.get("angle_deg") for each in read_lines(folder / "results/frames.jsonl")]


@pytest.mark.parametrize("starts, beside, step", [
    ([357, 358, 359, 0, 1, 2], {}, 1), ([1, 0.5, 0, 359.5, 359, 358.5], {"increment_set": 0.5}, -0.5),
    ([178, 179, 180, -179, -178, -177], {"end": [179, 180, -179, -178, -177, -176]}, 1),
    (7, {"increment_set": 0.2}, 0.2), ([5, 5.001, 4.999, 5, 5.002, 5], {}, 0), ([1, 2, 77, 4, 5, 6], {}, 1),
    ([1, 2, 3, 0, 0, 0], {}, 1)])
def test_angles_may_wrap_jitter_or_be_unwritten(tmp_path, starts, beside, step):
    settings = scan(tmp_path, starts, **beside)["settings"]
    assert settings["oscillation"] == step and "wedges" not in settings


@pytest.mark.parametrize("starts, beside, frames", [
    ([0, 45, 90, 135, 180, 225], {"end": [1, 46, 91, 136, 181, 226]}, 1),
    ([0, 45, 90, 135, 180, 225], {"increment_set": 1}, 1), ([0, 1, 2, 90, 91, 92], {}, 3)])
def test_gaps_between_frames_make_wedges(tmp_path, starts, beside, frames):
    settings = scan(tmp_path, starts, **beside)["settings"]
    assert (settings["oscillation"], settings["wedges"]["frames"], angles(tmp_path)) == (1, frames, starts)


def cbf_files(folder, starts):
    return [cbf_file(folder, MINI_HEADER.replace("10 deg", f"{start} deg"), name=f"{n}.cbf")
            for n, start in enumerate(starts)]


def test_cbf_files_with_gaps_are_wedges_or_lost_frames(tmp_path):
    assert process(*cbf_files(tmp_path, [0, 45, 90]))["settings"]["wedges"] == {"frames": 1, "starts_deg": [0, 45, 90]}
    assert process(*cbf_files(tmp_path, [0, 0.5, 1.5, 2, 2.5]))["frames"]["missing"] == 1
    assert angles(tmp_path) == [0, 0.5, None, 1.5, 2, 2.5]


def test_process_can_be_given_wedges(tmp_path):
    files = cbf_files(tmp_path, [0, 0.5])
    (tmp_path / "braggd.toml").write_text("wedges = {frames = 1, starts_deg = [10, 100]}")
    for given in (["--wedges", "1:10,100"], ["--wedges", '{"frames": 1, "starts_deg": [10, 100]}'],
                  ["--config", tmp_path / "braggd.toml"]):
        process(*files, *given)
        assert angles(tmp_path) == [10, 100]


def linked(folder, files, nimages=6):
    """`files` gives each data file's first frame and its frames, or None for a file that was never written."""
    def fill(master):
        master["entry/instrument/detector/detectorSpecific/nimages"] = nimages // 2
        master["entry/instrument/detector/detectorSpecific/ntrigger"] = 2
        for number, content in enumerate(files, 1):
            master[f"entry/data/data_{number:06}"] = h5py.ExternalLink(f"part{number}.h5", "data")
            if content:
                data_file(folder / f"part{number}.h5", FRAMES[content[0]:sum(content)])
                with h5py.File(folder / f"part{number}.h5", "a") as file:
                    file["data"].attrs["image_nr_low"] = content[0] + 1
    return nxmx(folder, fill)


@pytest.mark.parametrize("files, statuses, not_sent", [
    ([(0, 2), (2, 2), None], "oooo", 2), ([(0, 3), (3, 1)], "oooo", 2), ([(0, 2), (3, 3)], "oomooo", 0)])
def test_what_an_aborted_collection_recorded_is_processed(tmp_path, files, statuses, not_sent):
    summary = process(linked(tmp_path, files))
    assert "".join(each["status"][0] for each in read_lines(tmp_path / "results/frames.jsonl")) == statuses
    assert (summary["frames"]["not_sent"], summary["end_reason"]) == (not_sent, "stopped" if not_sent else "finished")


def test_a_data_file_that_is_missing_between_others_is_an_error(tmp_path):
    refused = run("process", linked(tmp_path, [(0, 2), None, (4, 2)]))
    assert refused.returncode == 2 and "part2.h5 is missing" in refused.stderr


def test_a_virtual_dataset_whose_last_file_was_never_written(tmp_path):
    layout = h5py.VirtualLayout(FRAMES.shape, "u2")
    layout[:4] = data_file(tmp_path / "first.h5", FRAMES[:4])
    layout[4:] = h5py.VirtualSource("absent.h5", "data", (2, 48, 64))
    counts = process(nxmx(tmp_path, lambda master: master.create_virtual_dataset("entry/data/data", layout)))["frames"]
    assert (counts["ok"], counts["not_sent"]) == (4, 2)


def test_uncompressed_chunks_that_were_never_written_are_not_blank_frames(tmp_path):
    def fill(master):
        images = master.create_dataset("entry/data/data", FRAMES.shape, "u2", chunks=(1, 48, 64))
        images[0], images[2] = FRAMES[0], FRAMES[2]
    counts = process(nxmx(tmp_path, fill))["frames"]
    assert (counts["ok"], counts["corrupt"], counts["not_sent"]) == (2, 1, 3)


@pytest.mark.parametrize("shift_mm, rows, panels", [(0, 24, 1), (0.5, 24, 2), (0.5, 25, None)])
def test_several_modules_are_one_panel_only_if_they_lie_on_one_grid(tmp_path, shift_mm, rows, panels):
    def fill(master):
        write_images(master, "entry/data/data", FRAMES)
        master["entry/sample/beam/incident_wavelength"] = 1.0
        for row, corner in (24, [3, 2 - 2.4 - shift_mm, 100]), (0, [3, 2, 100]):
            module = f"entry/instrument/detector/module{24 - row}"
            put(master, f"{module}/data_origin", [row, 0])
            put(master, f"{module}/data_size", [rows, 64])
            master[module].attrs["NX_class"] = "NXdetector_module"
            for name, vector in ("fast", [-1, 0, 0]), ("slow", [0, -1, 0]):
                put(master, f"{module}/{name}_pixel_direction", 0.1, units="mm", vector=vector, offset=corner)
    summary = process(nxmx(tmp_path, fill))
    if panels:
        assert summary["geometry"] == {"beam_centre_px": [30, 20], "distance_mm": 100, "panels": panels}
    else:
        assert summary["geometry"] is None and "panel module0 lies outside" in summary["warnings"][0]["text"]


@real
def test_a_curved_detector_is_not_taken_for_a_flat_one(tmp_path):
    run("process", REAL / "field/images/pilatus_12m.cbf.gz", "--output", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["geometry"]["panels"] == 24


def test_an_index_that_decreases_begins_at_the_far_end(tmp_path):
    header = IMGCIF_HEADER.replace("ARM 30", "ARM 0").replace(
        "axis_set_id 1 X 2 Y", "axis_set_id _array_structure_list.direction 1 X increasing 2 Y decreasing")
    settings = process(cbf_file(tmp_path, header))["settings"]
    assert (settings["beam_centre"], settings["detector_pose"]["slow"]) == ([30, 28], [0, 1, 0])


@real
def test_a_real_image_with_a_decreasing_index_has_its_beam_at_the_beam_stop(tmp_path):
    run("process", REAL / "field/images/photon3_decreasing_axis.cbf", "--output", tmp_path)
    settings = json.loads((tmp_path / "summary.json").read_text())["settings"]
    assert settings["beam_centre"] == pytest.approx([771, 514.5], abs=2)


def start2(series, frames=1, **fields):
    return [cbor2.dumps(cbor2.loads(Stream2().start(series, frames)[0][3:]) | fields)]


def start1(series, appendix=b"{}", **fields):
    first, config, _ = Stream1().start(series, 1)
    return [first, json.dumps(json.loads(config) | fields).encode(), appendix]


class Sender:
    """Sends series of one frame, each with a start that the test makes."""

    def __init__(self, beamline):
        self.beamline, self.series = beamline, 0
        self.daemon = beamline.serve()

    def __call__(self, start, **fields):
        self.series += 1
        protocol = Stream1() if start is start1 else Stream2()
        self.beamline.send(start(self.series, **fields), protocol.frame(self.series, 0), protocol.end(self.series))
        summary = self.beamline.ended(detector_series_id=self.series)
        return summary | {"said": {each["code"]: each["text"] for each in summary["warnings"]}}


@pytest.fixture
def send(beamline):
    return Sender(beamline)


def test_the_axis_that_turns_may_have_any_name(send):
    for name in "Omega", "spindle":
        summary = send(start2, goniometer={"chi": {"start": 5, "increment": 0}, name: {"start": 9, "increment": 0.1}})
        assert (summary["mode"], summary["settings"]["oscillation"]) == ("rotation", 0.1)


def test_a_detector_that_does_not_face_the_beam_is_placed_or_refused(send):
    arm = {"two_theta": {"start": 20, "increment": 0}}
    for summary in send(start2, goniometer=arm), send(start1, two_theta_start=20):
        # The arm turns about the rotation axis, -x, and so lifts the detector by 100 mm × tan 20°.
        assert summary["geometry"]["beam_centre_px"] == pytest.approx([30, 20 + 36.397 / 0.075], abs=0.1)
    pose = {"origin_mm": [2, 1, 100], "fast": [-1, 0, 0], "slow": [0, -1, 0]}
    assert send(start2, goniometer=arm, user_data={"braggd": {"detector_pose": pose}})["geometry"]
    turned = send(start1, detector_orientation=[0, -1, 0, 1, 0, 0])["settings"]
    assert (turned["detector_pose"]["fast"], turned["beam_centre"]) == ([0, -1, 0], [30, 20])


def test_settings_are_found_however_they_are_wrapped(send):
    text = '{"braggd": {"tag": "mine"}}'
    for user_data in ({"user": text}, {"user": json.loads(text)}, json.dumps({"user": text}), text.encode(),
                      {"file_prefix": "/data/braggd/x", "user": text.encode()}):
        summary = send(start2, user_data=user_data)
        assert (summary.get("tag"), codes(summary)) == ("mine", ["no_diffraction"]), user_data


def test_settings_that_cannot_be_read_are_said_to_be(send):
    for text in (b'{"dose": NaN, "braggd": {"grid": "1x1"}}', b'{"user": "Andr\xe9", "braggd": {"grid": "1x1"}}',
                 b'{"braggd": {"grid": "1x1",}}', b"{'braggd': {'grid': '1x1'}}", b'{"Braggd": {"grid": "1x1"}}'):
        wrapped = send(start2, user_data={"user": text})
        for summary in send(start1, appendix=text), send(start2, user_data=text), wrapped:
            assert "bad_settings" in summary["said"], text


def test_an_implausible_header_is_named_at_the_start(send):
    for fields, words in [
        ({"beam_center_x": float("nan")}, "beam centre is given as nan"), ({"incident_wavelength": 0.1}, "in nm"),
        ({"incident_wavelength": 12.4}, "in keV"), ({"incident_energy": 7000}, "energy of 7000 eV"),
        ({"detector_translation": [0, 0, 65]}, "65000 mm"), ({"beam_center_x": 2.4, "beam_center_y": 1.8}, "in mm"),
        ({"goniometer": {"omega": {"start": 0, "increment": 90}}}, "range of the whole series"),
    ]:
        summary = send(start2, **fields)
        assert words in summary["said"]["implausible_header"]
        own = [each.get("code", each["type"]) for each in send.beamline.heard if each["series"] == summary["series"]]
        assert own.index("implausible_header") < own.index("frame")
    overridden = send(start2, incident_energy=7000, user_data={"braggd": {"wavelength": 1.77}})
    assert codes(overridden) == ["no_diffraction"]


def test_numbers_as_people_type_them(send):
    def read(**settings):
        return send(start2, user_data={"braggd": settings})

    def with_step(step):
        return read(grid={"columns": 1, "rows": 1, "step_um": step})

    assert "one number or two" in with_step("12,5")["said"]["bad_settings"]
    for step in ["12.5", "20"], "12,5; 20", "12.5,20":
        assert with_step(step)["settings"]["grid"]["step_um"] == [12.5, 20]
    assert read(wedges={"frames": 1, "starts_deg": "0; 22,5"})["settings"]["wedges"]["starts_deg"] == [0, 22.5]


def test_text_from_outside_is_limited_and_cannot_forge_the_log(send):
    summary = send(start2, user_data={"braggd": {"tag": "x" * 10 ** 7, "a\n\x1b[2Jb": 1, "k" * 10 ** 6: 1}})
    assert "tag" not in summary and len(json.dumps(summary)) < 10000
    log = send.daemon.log.read_text()
    assert r"a\n\x1b[2Jb" in log and "\x1b" not in log


def test_flags_under_the_mask_s_upper_bits_are_not_overloads(beamline):
    beamline.serve()
    mask, pixels = np.zeros((48, 64), "u4"), image()
    mask[0, 0], mask[:, 40], mask[:, 50] = 1, 1 << 30, 1 << 31
    pixels[:, 40] = pixels[:, 50] = pixels[5, 5] = 0xFFFF
    beamline.send(start2(1, pixel_mask={"threshold_1": Stream2.array(mask)}), Stream2().frame(1, 0, pixels),
                  Stream2().end(1))
    assert beamline.frames_of(beamline.ended())[0]["saturated_pixels"] == 1


def test_an_image_may_come_with_any_number_of_other_programs_records(beamline):
    beamline.serve()
    records = [{f"field{n}": [n] for n in range(15)}] * 5000
    frame = Stream2.message("image", 1, reflections=records, image_id=0, data={"threshold_1": Stream2.array(image())})
    beamline.send(Stream2().start(1, 1), frame, Stream2().end(1))
    assert beamline.ended()["statuses"] == "o"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6(), reason="this host has no IPv6 loopback")
def test_a_source_may_have_an_ipv6_address(beamline):
    beamline.detector = beamline.socket(zmq.PUSH, ipv6=1, sndtimeo=20000)
    beamline.detector.bind("tcp://[::1]:*")
    beamline.serve(source=beamline.detector.last_endpoint.decode())
    beamline.check_next_series()


def test_an_hdf5_that_is_not_thread_safe_is_refused(tmp_path):
    source = 'extern "C" int H5is_library_threadsafe(bool* is_safe) { *is_safe = false; return 0; }'
    subprocess.run([os.environ.get("CXX", "c++"), "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "unsafe.so"],
                   input=source, text=True, check=True)
    preloaded = {"LD_PRELOAD": str(tmp_path / "unsafe.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    refused = subprocess.run([BRAGGD, "process", cbf_file(tmp_path), "--output", tmp_path], capture_output=True,
                             text=True, env=os.environ | preloaded)
    assert refused.returncode == 1 and "not thread-safe" in refused.stderr
