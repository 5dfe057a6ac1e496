"""The disk, signals and subscribers."""

import os
import re
import resource
import signal
from pathlib import Path

import zmq
from beamline import codes, get, metric, read_lines
from conftest import Daemon, wait_for
from formats import Stream2
from test_finishing import run

stream = Stream2()


def begin(beamline, frames, sent):
    beamline.send(stream.start(1, frames), *[stream.frame(1, n) for n in range(sent)])
    folder = Path(beamline.next("start")["folder"])
    for _ in range(sent):
        beamline.next("frame")
    return folder


def test_names_stay_inside_the_output_folder_and_overwrite_nothing(beamline):
    beamline.serve()
    (beamline.output / "link").symlink_to(beamline.folder)
    names = ["../out", f"{beamline.folder}/out", "link/out", "a\0b", "x" * 300, "same", "same", "same/summary.json/x"]
    summaries = [beamline.collect(series, folder=name) for series, name in enumerate(names, 1)]
    assert all(Path(each["folder"]).resolve().parent == beamline.output for each in summaries)
    assert [Path(each["folder"]).name for each in summaries[5:7]] == ["same", "same-2"]
    assert len({each["folder"] for each in summaries}) == len(names)
    assert "bad_settings" in codes(summaries[0])
    assert not (beamline.folder / "out").exists()


def test_a_full_disk_costs_the_files_alone(beamline):
    daemon = beamline.serve()
    unlimited = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (100000, unlimited[1]))
    summary = beamline.collect(1, 600)
    assert summary["statuses"] == "o" * 600
    assert "files_failed" in codes(summary)
    assert metric(daemon, 'braggd_advice_total{code="files_failed"}') >= 1
    wait_for(lambda: os.listdir(summary["folder"]) == ["frames.jsonl"])
    lines = read_lines(Path(summary["folder"], "frames.jsonl"))
    assert lines == beamline.frames_of(summary)[:len(lines)] != []

    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, unlimited)
    beamline.check_next_series()


def test_an_output_folder_that_cannot_be_written(beamline):
    beamline.output.symlink_to("/proc/self")  # which is read-only even to root
    beamline.serve()
    summary = beamline.collect(1)
    assert (summary["statuses"], summary["folder"], codes(summary)[0]) == ("ooo", None, "files_failed")
    beamline.output.unlink()
    beamline.check_next_series()


def test_sound_data_whose_files_fail_are_doubtful_in_the_metrics_too(beamline):
    source = f"ipc://{beamline.folder}/in"
    daemon = beamline.launch("serve", "--source", source, "--publish", f"{source}-out", "--output", "/proc/self")
    assert run("simulate", "--bind", source, *Daemon.rotation).returncode == 0
    assert wait_for(lambda: re.search(r"indexed; (\w+)", daemon.log.read_text()), 600)[1] == "doubtful"
    assert [metric(daemon, f'braggd_{name}{{verdict="{verdict}"}}') for name in ("verdict", "verdicts_total")
            for verdict in ("good", "doubtful")] == [0, 1, 0, 1]


def test_a_stalled_disk_holds_up_neither_the_end_nor_the_next_series(beamline):
    beamline.serve("--disk-timeout", "3")
    os.mkfifo(begin(beamline, 2, 2) / "summary.json.partial")  # opening it never returns
    beamline.send(stream.end(1))
    summary = beamline.ended()
    assert "does not answer" in summary["warnings"][-1]["text"]
    assert not Path(summary["folder"], "summary.json").exists()
    beamline.check_next_series()


def test_sigterm_in_mid_series_finishes_the_files(beamline):
    daemon = beamline.serve()
    folder = begin(beamline, 9, 5)
    daemon.terminate()
    summary = beamline.ended()
    assert (daemon.wait(60), summary["statuses"], summary["end_reason"]) == (0, "ooooo", "shutdown")
    assert sorted(os.listdir(folder)) == ["frames.jsonl", "results.h5", "summary.json"]


def test_after_sigkill_nothing_partial_passes_for_complete(beamline):
    daemon = beamline.serve()
    folder = begin(beamline, 9999, 300)
    wait_for(lambda: (folder / "frames.jsonl").stat().st_size > 0)
    beamline.send(*[stream.frame(1, n) for n in range(300, 900)])
    daemon.send_signal(signal.SIGKILL)
    daemon.wait()
    lines = read_lines(folder / "frames.jsonl")
    assert [each["frame"] for each in lines] == list(range(len(lines)))
    assert sorted(os.listdir(folder)) == ["frames.jsonl", "results.h5.partial"]

    beamline.restart_detector()
    beamline.serve()
    beamline.check_next_series()


def test_a_subscriber_that_stops_reading_holds_nothing_up(beamline):
    daemon = beamline.serve("--overload", "wait")
    deaf = beamline.socket(zmq.SUB, subscribe=b"", rcvhwm=1, rcvbuf=4096)
    deaf.connect(beamline.publish)
    while not deaf.poll(0):
        beamline.check_next_series()
    # Far more than its sockets hold.
    assert beamline.collect(1, 500, tag="x" * 20000)["statuses"] == "o" * 500
    assert get(daemon, "/healthz") == (200, "ok\n")
    daemon.terminate()
    assert daemon.wait(60) == 0
