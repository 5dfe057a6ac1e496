"""All that detectors send, and all that can go wrong on the way."""

import cbor2
import numpy as np
import pytest
from beamline import codes, metric
from conftest import wait_for
from formats import Stream1, Stream2, image

both = pytest.mark.parametrize("protocol", [Stream1(), Stream2()], ids=["stream1", "stream2"])


def spots(beamline, summary):
    return [(each["spots"], each["spot_intensity"], each["saturated_pixels"]) for each in beamline.frames_of(summary)]


@both
def test_every_encoding_and_pixel_type_gives_the_same_spot(beamline, protocol):
    beamline.serve()
    shape = (47, 61)  # which leaves a short block, and loose bytes
    kinds = [(t, c) for t in ("u1", "u2", "u4", "i1", "i2", "i4") for c in (None, "lz4", "bslz4", "bszstd")]
    frames = [protocol.frame(1, n, image(dtype, shape), codec) for n, (dtype, codec) in enumerate(kinds)]
    beamline.send(protocol.start(1, len(kinds), shape, tag="mine"), *frames, protocol.end(1))
    summary = beamline.ended()
    assert spots(beamline, summary) == [(1, 351, 0)] * len(kinds)
    assert (summary["tag"], summary["acquisition_id"], summary["frames_expected"]) == ("mine", "run7", len(kinds))
    assert (summary["settings"]["distance"], summary["settings"]["beam_centre"]) == (100, [30, 20])


def test_signed_pixels_are_read_as_a_jungfrau_means_them(beamline):
    beamline.serve()
    noisy, lost, bright = image("i2"), image("i2"), image("i2")
    noisy[40, 10:50:4] = -1
    lost[30:40] = -32768
    bright[20, 20] = 32767
    frames = [Stream2().frame(1, n, each, "bslz4") for n, each in enumerate([image("i2")] * 4 + [noisy, lost, bright])]
    beamline.send(Stream2().start(1, 7), *frames, Stream2().end(1))
    assert spots(beamline, beamline.ended())[4:] == [(1, 351, 0), (1, 351, 0), (1, 0, 1)]


def test_a_channel_is_chosen_with_its_own_mask(beamline):
    beamline.serve("--channel", "threshold_2")
    array, clear, over_spot = Stream2.array, np.zeros((48, 64), "u4"), image("u4") - 1
    clear[0, 0] = 1
    start = cbor2.loads(Stream2().start(1, 2)[0][3:])
    start["pixel_mask"] = {"threshold_1": array(over_spot), "threshold_2": array(clear)}
    data = {"threshold_1": array(image()), "threshold_2": array(image(counts=20))}
    beamline.send([cbor2.dumps(start)], Stream2.message("image", 1, image_id=0, data=data), Stream2().frame(1, 1),
                  Stream2.message("calibration", 1), Stream2().end(1))
    first, second = beamline.frames_of(beamline.ended())
    assert first["spot_intensity"] == 171
    assert second["reason"] == "the message has no channel threshold_2"


def test_a_start_that_says_nothing_gets_its_geometry_from_the_options(beamline):
    beamline.serve("--wavelength", "1", "--distance", "90", "--beam-centre", "30", "20", "--pixel-size", "0.075")
    protocol = Stream1()
    beamline.send(protocol.start(1, 1, detail="none", tag="bare"), protocol.frame(1, 0), protocol.end(1))
    summary = beamline.ended()
    assert (summary["tag"], summary["geometry"]["distance_mm"], codes(summary)) == ("bare", 90, ["no_diffraction"])


def test_a_damaged_first_frame_does_not_leave_the_size_unknown(beamline):
    beamline.serve("--wavelength", "1", "--distance", "90", "--beam-centre", "30,20", "--pixel-size", "0.075")
    damaged = {Stream2: Stream2.message("image", 2, image_id=0, data={}), Stream1: Stream1().frame(1, 0)[:2]}
    beamline.send(Stream1().start(1, 2, detail="none"), damaged[Stream1], Stream1().frame(1, 1), Stream1().end(1))
    beamline.send(damaged[Stream2], Stream2().frame(2, 1), Stream2().end(2))
    for summary in beamline.ended(), beamline.ended():
        assert (summary["statuses"], summary["geometry"]["distance_mm"]) == ("co", 90)
    assert "start_missed" in codes(summary)


@both
def test_lost_repeated_and_wild_messages(beamline, protocol):
    beamline.serve("--idle-timeout", "3")
    for series, (sent, statuses, dropped, reason) in enumerate([
        ("40 41 42 end", "ooo", 0, "finished"),
        ("start 0 1 2", "ooo", 0, "timeout"),
        ("start 0 1 end", "oo", 0, "stopped"),
        ("start 0 1 1 2 0 3 4 end", "ooooo", 2, "finished"),
        ("start 4 2 0 3 1 end", "ooooo", 0, "finished"),
        ("start 0 1 2 3 end 4", "ooooo", 0, "finished"),
        ("0 1 start 2 start 3 4 end end", "ooooo", 0, "finished"),
        ("start 0 1 4 end", "oommo", 0, "finished"),
        (f"start 0 {' '.join(map(str, range(2, 140)))} 1 end", "om" + "o" * 138, 1, "finished"),
        (f"start 0 1 20000 2 {2 ** 62} 3 4 end", "ooooo", 2, "finished"),
        (f"{2 ** 63 - 1} 5 6 end", "oo", 0, "finished"),
        ("start 0 300 1 2 end", "ooo" + "m" * 297 + "o", 0, "finished"),
    ], 1):
        named = {"start": protocol.start(series, 5), "end": protocol.end(series)}
        beamline.send(*[named.get(word) or protocol.frame(series, int(word)) for word in sent.split()])
        summary = beamline.ended()
        outcome = summary["statuses"], summary["frames_dropped"], summary["end_reason"]
        assert outcome == (statuses, dropped, reason), sent
        beamline.check_next_series(protocol)


@both
def test_two_series_interleaved(beamline, protocol):
    beamline.serve()
    beamline.send(protocol.start(1, 4), protocol.start(2, 4, (30, 40)))
    for number in range(4):
        beamline.send(protocol.frame(1, number), protocol.frame(2, number, image("u4", (30, 40), 20)))
    for series, intensity in (2, 171), (1, 351):
        beamline.send(protocol.end(series))
        assert spots(beamline, beamline.ended(detector_series_id=series)) == [(1, intensity, 0)] * 4


@both
def test_damaged_messages_cost_their_own_frames(beamline, protocol):
    daemon = beamline.serve()
    whole = protocol.frame(1, 2, codec="bslz4")
    cut = [whole[0][:-20]] if len(whole) == 1 else whole[:2] + [whole[2][:-20]]
    floats = [part.replace(b"uint16", b"float32").replace(b"\xd8\x45", b"\xd8\x55") for part in protocol.frame(1, 3)]
    garbage = [[b""], [b"hello"], [b"{"], [b"\x81" * 10 ** 6], [b'{"a":' + b"[" * 10 ** 5], [b"{}"] * 999]
    beamline.send(protocol.start(1, 5), protocol.frame(1, 0), protocol.frame(1, 1, image(shape=(40, 64))), cut, floats,
                  *garbage, protocol.frame(1, 4, image("u4")), protocol.end(1))
    assert beamline.ended()["statuses"] == "occco"
    assert metric(daemon, "braggd_unreadable_messages_total") == len(garbage)
    beamline.check_next_series(protocol)


def test_input_beyond_the_limits_is_refused(beamline):
    daemon = beamline.serve("--max-message-mb", "1")
    vast = cbor2.CBORTag(40, [[2 ** 20, 2 ** 20], cbor2.CBORTag(70, b"1234")])
    beamline.send(Stream2().start(1, 2 ** 62, (2 ** 20, 2 ** 20)),
                  Stream2.message("image", 1, image_id=0, data={"threshold_1": vast}), Stream2().end(1))
    assert "beyond the limit" in beamline.frames_of(beamline.ended())[0]["reason"]

    for refusals in 1, 2:
        beamline.send([bytes(2 << 20)])
        wait_for(lambda: metric(daemon, "braggd_source_refusals_total") == refusals)
        wait_for(lambda: metric(daemon, "braggd_sources_connected") == 1)
        beamline.check_next_series()
    assert "--max-message-mb" in daemon.log.read_text()


@both
def test_the_detector_restarts_and_numbers_its_series_afresh(beamline, protocol):
    daemon = beamline.serve()
    beamline.send(protocol.start(777, 9), protocol.frame(777, 0), protocol.frame(777, 1))
    beamline.next("frame", frame=1)
    beamline.restart_detector()
    beamline.send(protocol.start(777, 1))
    assert beamline.ended()["statuses"] == "oo"
    beamline.send(protocol.frame(777, 0), protocol.end(777))
    assert beamline.ended()["end_reason"] == "finished"
    assert metric(daemon, "braggd_source_disconnections_total") == 1
    assert metric(daemon, "braggd_source_refusals_total") == 0


def test_a_fourth_series_runs_without_a_frame_cache(beamline):
    beamline.serve()
    protocol = Stream2()
    for series in range(1, 5):
        beamline.send(protocol.start(series, 1, oscillation=1), protocol.frame(series, 0))
    for series in range(1, 5):
        beamline.send(protocol.end(series))
        summary = beamline.ended(detector_series_id=series)
        assert ("no_frame_cache" in codes(summary)) == ("no frame cache" in summary["not_merged"]) == (series == 4)

    # Series that have ended are waited for, however fast the next ones come.
    for series in range(11, 19):
        beamline.send(protocol.start(series, 30), *[protocol.frame(series, n) for n in range(30)], protocol.end(series))
    assert all(codes(beamline.ended()) == ["no_diffraction"] for _ in range(8))
