import runpy
import subprocess
import sys

import pytest

from conftest import ROOT


def start(daemon, name, *arguments):
    return daemon.start(sys.executable, ROOT / "examples" / name, *arguments, stdout=subprocess.PIPE, text=True)


def test_a_crystal_is_centred_and_its_scan_is_followed(daemon):
    follow = start(daemon, "follow.py", "--results", daemon.results)
    centre = start(daemon, "centre.py", "8", "5", "--results", daemon.results, "--http", daemon.url)
    assert centre.stdout.readline() == "start the scan\n"
    daemon.collect(daemon.grid)
    x, y = map(float, centre.communicate(timeout=60)[0].split()[2:4])
    assert (x, y) == pytest.approx(((0.23 * 8 - 0.5) * 20, (0.38 * 5 - 0.5) * 20), abs=10)
    followed = follow.communicate(timeout=60)[0]
    assert "frame 39: " in followed and "centre_here: The best of 2 crystals" in followed


def test_a_collection_is_stopped_on_advice(daemon):
    stop = start(daemon, "stop_on_advice.py", "--http", daemon.url, "echo", "shutter closed")
    assert stop.stdout.readline() == "listening\n"
    daemon.collect(daemon.rotation)
    said = stop.communicate(timeout=60)[0].splitlines()
    assert "complete to" in said[0] and said[1] == "shutter closed"


def test_advice_for_one_sample_does_not_stop_the_next():
    reason_to_stop = runpy.run_path(ROOT / "examples/stop_on_advice.py")["reason_to_stop"]
    first, second = ({"type": "start", "series": name, "tag": name} for name in "ab")
    enough = {"type": "advice", "series": "a", "code": "enough_data", "text": "Enough."}
    ended = {"type": "end", "series": "b", "end_reason": "finished"}
    assert reason_to_stop([first, enough], None) == "Enough."
    assert reason_to_stop([first, second, enough], None) is None
    assert reason_to_stop([enough, second, enough, ended], None) is None
    assert reason_to_stop([first, enough, second, ended], "b") is None
