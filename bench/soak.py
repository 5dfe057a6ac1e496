#!/usr/bin/env python3
"""Streams mixed series with faults into a daemon, accounts for every frame, and watches what the daemon holds."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import zmq

BRAGGD = os.environ.get("BRAGGD", str(Path(__file__).parents[1] / "build/bin/braggd"))
RECIPES = [
    "--detector 4M --frames 120 --hit-rate 0.6",
    "--frames 100 --oscillation 0.5 --resolution 2.4 --protocol stream1",
    "--grid 12x8 --resolution 2.6 --bits 32",
    "--detector 16M --frames 12 --bits 32 --protocol stream1",
    "--frames 150 --bits 8 --hit-rate 0.3 --resolution 2.4",
]
FAULTS = ["lose", "repeat", "swap", "cut", "damage", "garbage", "wild", "no start", "no end", "stop", "oversize"]
ANALYSED = {"ok", "skipped"}

Message = list[bytes]
Json = dict[str, Any]


@dataclass
class Series:
    messages: list[Message]
    allowed: list[set[str]] = field(default_factory=list)  # the statuses that each frame may have


def record(context: "zmq.Context[Any]", recipe: str, folder: Path) -> list[Message]:
    endpoint = f"ipc://{folder}/recording"
    with context.socket(zmq.PULL) as socket:
        socket.connect(endpoint)
        subprocess.run([BRAGGD, "simulate", "--bind", endpoint, *recipe.split()], check=True, capture_output=True)
        messages = []
        while socket.poll(200):
            messages.append(socket.recv_multipart())
    return messages


def renamed(recording: list[Message], number: int) -> list[Message]:
    """The same series under another id. Stream2's keeps its length."""
    if key := re.search(rb"played-\d+", recording[0][0][:200]):
        name = b"%0*d" % (len(key[0]), number)
        return [[parts[0][:200].replace(key[0], name) + parts[0][200:]] for parts in recording]
    return [[re.sub(rb'"series":\d+', b'"series":%d' % number, parts[0]), *parts[1:]] for parts in recording]


def with_pixels(message: Message, pixels: bytes) -> Message:
    return [pixels] if len(message) == 1 else [*message[:2], pixels, *message[3:]]


def spoilt(messages: list[Message], faults: list[str], dice: random.Random) -> Series:
    start, *frames, end = messages
    if "stop" in faults:
        frames = frames[:max(len(frames) // 2, 10)]
    slots, allowed = [[frame] for frame in frames], [ANALYSED] * len(frames)
    for fault, n in zip(faults, dice.sample(range(1, len(frames) - 1, 2), len(faults))):
        pixels = max(frames[n], key=len)
        if fault == "lose":
            slots[n], allowed[n] = [], {"missing"}
        elif fault == "repeat":
            slots[n] *= 2
        elif fault == "swap":
            slots[n], slots[n + 1] = slots[n + 1], slots[n]
        elif fault == "cut":
            slots[n], allowed[n] = [with_pixels(frames[n], pixels[:-999])], {"corrupt", "skipped"}
        elif fault == "damage":
            damaged = pixels[:5000] + dice.randbytes(64) + pixels[5064:]
            slots[n], allowed[n] = [with_pixels(frames[n], damaged)], ANALYSED | {"corrupt"}
        elif fault == "garbage":
            slots[n].append([dice.randbytes(3000)])
        elif fault == "wild":
            first = frames[0][0].replace(b"image_id\0", b"image_id\x1a\1\0\0\0")
            slots[n].append([first.replace(b'"frame":0', b'"frame":999999'), *frames[0][1:]])
    sent = [start] * ("no start" not in faults) + sum(slots, []) + [end] * ("no end" not in faults)
    return Series(sent, allowed)


class Soak:
    def __init__(self, folder: Path, options: list[str]) -> None:
        self.context: "zmq.Context[Any]" = zmq.Context()
        self.recordings = [record(self.context, recipe, folder) for recipe in RECIPES]
        self.detector, self.results = self.context.socket(zmq.PUSH), self.context.socket(zmq.SUB)
        self.detector.bind("tcp://127.0.0.1:*")
        self.results.setsockopt(zmq.RCVTIMEO, 120000)
        self.results.setsockopt(zmq.RCVHWM, 0)
        self.results.subscribe("")
        self.results.connect(f"ipc://{folder}/results")
        log = folder / "log"
        self.daemon = subprocess.Popen(
            [BRAGGD, "serve", "--source", self.detector.getsockopt_string(zmq.LAST_ENDPOINT), "--http", "127.0.0.1:0",
             "--publish", f"ipc://{folder}/results", "--output", folder, "--idle-timeout", "1", "--queue-mb", "96",
             "--max-message-mb", "160", *options], stderr=log.open("w"))
        while not (found := re.search(r"ready.*(http://\S+)/", log.read_text())):
            assert self.daemon.poll() is None, log.read_text()
            time.sleep(0.1)
        self.url = found[1]
        time.sleep(0.5)
        self.tally: Counter[str] = Counter()

    def metric(self, name: str) -> float:
        with urllib.request.urlopen(f"{self.url}/metrics") as reply:
            return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", reply.read().decode(), re.M)))

    def send_oversize(self) -> None:
        before = self.metric("braggd_source_refusals_total")
        self.detector.send(bytes(161 << 20), copy=False)
        while self.metric("braggd_source_refusals_total") == before or not self.metric("braggd_sources_connected"):
            time.sleep(0.05)

    def collect(self, number: int, dice: random.Random) -> None:
        recipe, faults = number % len(RECIPES), dice.sample(FAULTS, dice.choice([0, 0, 1, 2, 3]))
        if "oversize" in faults:
            self.send_oversize()
        if "--grid" in RECIPES[recipe] and "no start" not in faults:
            request = urllib.request.Request(f"{self.url}/api/v1/next-series", b'{"grid": "12x8"}', method="PUT")
            urllib.request.urlopen(request).close()
        series = spoilt(renamed(self.recordings[recipe], number), faults, dice)
        for message in series.messages:
            self.detector.send_multipart(message, copy=False)
        self.tally.update(["series", *faults])
        self.account(series)

    def account(self, series: Series) -> None:
        published: list[Json] = []
        while (message := json.loads(self.results.recv_multipart()[1]))["type"] != "end":
            published += [message] * (message["type"] == "frame")
        lines = [json.loads(line) for line in Path(message["folder"], "frames.jsonl").read_text().splitlines()]
        accounted = (lines == sorted(published, key=lambda each: int(each["frame"]))
                     and [each["frame"] for each in lines] == list(range(len(series.allowed)))
                     and all(each["status"] in allowed for each, allowed in zip(lines, series.allowed))
                     and Path(message["folder"], "summary.json").exists())
        self.tally.update(f"frames {each['status']}" for each in lines)
        self.tally.update({"frames shed": message["frames_shed"], "series merged": int(bool(message["space_group"])),
                           "series not accounted for": int(not accounted)})
        shutil.rmtree(message["folder"])

    def holdings(self) -> dict[str, float]:
        """What it holds between series."""
        time.sleep(0.6)
        process = Path(f"/proc/{self.daemon.pid}")
        resident_kb = re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())[0]
        held = {"host MB": int(resident_kb) / 1024, "open files": len(os.listdir(process / "fd"))}
        if shutil.which("nvidia-smi"):
            query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
            own = re.findall(rf"^{self.daemon.pid}, (\d+)", subprocess.check_output(query, text=True), re.MULTILINE)
            held |= {"GPU MB": sum(map(float, own))} if own else {}
        return held


def is_flat(samples: list[dict[str, float]]) -> bool:
    """The first 100 series fill the history, so the last fifth of the run is held against the middle one."""
    flat = True
    for name in samples[0]:
        fifths = [statistics.median(each[name] for each in samples[i * len(samples) // 5:(i + 1) * len(samples) // 5])
                  for i in range(5)]
        print(f"{name}, by fifths:", *(round(each) for each in fifths))
        flat &= fifths[4] <= 1.05 * fifths[2]
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to braggd serve.")
    parser.add_argument("seconds", type=float)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(Path(folder), options)
        try:
            dice, samples, deadline = random.Random(1), list[dict[str, float]](), time.monotonic() + arguments.seconds
            while time.monotonic() < deadline or len(samples) < 5:
                for _ in RECIPES * 2:
                    soak.collect(soak.tally["series"] + 1, dice)
                samples.append(soak.holdings())
                print(soak.tally["series"], "series:", samples[-1], file=sys.stderr, flush=True)
            print(dict(sorted(soak.tally.items())))
            print("workers that are up:", soak.metric("braggd_worker_up"))
        finally:
            soak.daemon.terminate()
        passed = is_flat(samples) and soak.tally["series not accounted for"] == 0
        return 0 if soak.daemon.wait(60) == 0 and passed else 1


if __name__ == "__main__":
    sys.exit(main())
