#!/usr/bin/env python3
"""Loses each of a series' first frames in turn, and prints what that costs the other frames."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import zmq
from soak import BRAGGD, Message, record, renamed

QUEUE_MB = 32


@dataclass
class Outcome:
    statuses: Counter[str] = field(default_factory=Counter)
    latest_ms: float = 0
    shed: int = 0
    unhealthy: int = 0
    most_queued_bytes: int = 0
    ended: int = 0

    def hear(self, message: dict[str, Any]) -> None:
        self.ended += message["type"] == "end"
        if message["type"] == "frame":
            self.statuses[message["status"]] += 1
            self.latest_ms = max(self.latest_ms, message.get("latency_ms", 0))
            self.shed += bool(message.get("shed"))

    def probe(self, url: str) -> None:
        try:
            urllib.request.urlopen(f"{url}/healthz").close()
        except urllib.error.HTTPError:
            self.unhealthy += 1
        with urllib.request.urlopen(f"{url}/api/v1/status") as reply:
            self.most_queued_bytes = max(self.most_queued_bytes, json.load(reply)["queued_bytes"])


def schedule(recording: list[Message], losses: range, rate_hz: float, at_once: int) -> list[tuple[float, Message]]:
    """Each series loses one frame, and runs on until well after the frames that would wait for that one."""
    timed = []
    begins = [0.0] * at_once
    for lost in losses:
        start, *frames, end = renamed(recording, lost)
        sent = [start, *frames[:2 * lost + 40], end]
        lane = lost % at_once
        begin = begins[lane] or lane / at_once / rate_hz
        timed += [(begin + place / rate_hz, each) for place, each in enumerate(sent) if place != lost + 1]
        begins[lane] = begin + len(sent) / rate_hz + 0.2
    return sorted(timed, key=lambda each: each[0])


def measure(context: "zmq.Context[Any]", timed: list[tuple[float, Message]], series: int, folder: Path) -> Outcome:
    detector, results = context.socket(zmq.PUSH), context.socket(zmq.SUB)
    detector.bind(f"ipc://{folder}/in")
    results.subscribe(b"")
    results.connect(f"ipc://{folder}/out")
    command = f"serve --source ipc://{folder}/in --publish ipc://{folder}/out --http 127.0.0.1:0 --queue-mb {QUEUE_MB}"
    with (folder / "log").open("w") as log:
        daemon = subprocess.Popen([BRAGGD, *command.split()], stderr=log)
    while not (ready := re.search(r"(http://\S+)/", (folder / "log").read_text())):
        if daemon.poll() is not None:
            sys.exit((folder / "log").read_text())
        time.sleep(0.1)
    time.sleep(1)  # for the subscription
    outcome, begun, probed = Outcome(), time.monotonic(), 0.0
    timed.reverse()
    while outcome.ended < series:
        now = time.monotonic() - begun
        while timed and timed[-1][0] <= now:
            detector.send_multipart(timed.pop()[1])
        if now - probed > 0.1:
            outcome.probe(ready[1])
            probed = now
        if results.poll(2):
            outcome.hear(json.loads(results.recv_multipart()[1]))
    daemon.terminate()
    daemon.wait()
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=100, help="frames a second")
    parser.add_argument("--at-once", type=int, default=1, help="series that run side by side, to save time")
    parser.add_argument("--losses", type=int, default=100)
    parser.add_argument("--recipe", default="--hit-rate 0.2 --resolution 3 --background 0.05")
    options = parser.parse_args()
    context = zmq.Context()
    with tempfile.TemporaryDirectory() as folder:
        recording = record(context, f"{options.recipe} --frames {2 * options.losses + 40}", Path(folder))
        timed = schedule(recording, range(options.losses), options.rate, options.at_once)
        outcome = measure(context, timed, options.losses, Path(folder))
    context.destroy(linger=0)
    print(f"{options.rate:g} Hz, {options.losses} series: {dict(outcome.statuses)}, {outcome.shed} shed; "
          f"the latest result took {outcome.latest_ms:.0f} ms; {outcome.unhealthy} failed health checks; "
          f"at most {outcome.most_queued_bytes / 2 ** 20:.1f} of {QUEUE_MB} MiB queued")


if __name__ == "__main__":
    main()
