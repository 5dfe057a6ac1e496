#!/usr/bin/env python3
"""Announce a grid scan, wait for its decision, and say where to move the sample."""

import argparse
import json
import os
import sys
import time
import urllib.request
import uuid
from typing import Any

import zmq

GRID_DECISIONS = ("centre_here", "no_crystal", "inconclusive")


def call(url: str, settings: Any = None) -> Any:
    """GET, or with settings PUT."""
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {os.getenv('BRAGGD_TOKEN')}"})
    if settings is not None:
        request.method, request.data = "PUT", json.dumps(settings).encode()
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)


def wait_for_decision(socket: "zmq.Socket[bytes]", api: str, tag: str, seconds: float) -> Any:
    """A message can be missed, so HTTP is asked whenever nothing is heard."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if socket.poll(1000):
            heard = [json.loads(socket.recv_multipart()[1])]
            heard = [advice for advice in heard if advice.get("tag") == tag]
        else:
            ours = [each["series"] for each in call(f"{api}/series") if each["tag"] == tag]
            heard = call(f"{api}/series/{ours[0]}")["decisions"] if ours else []
        for advice in heard:
            if advice["code"] in GRID_DECISIONS:
                return advice
    sys.exit("no grid scan came")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columns", type=int)
    parser.add_argument("rows", type=int)
    parser.add_argument("--step-um", type=float, default=20)
    parser.add_argument("--results", default="tcp://127.0.0.1:5570")
    parser.add_argument("--http", default="http://127.0.0.1:5571")
    options = parser.parse_args()

    socket = zmq.Context().socket(zmq.SUB)
    socket.connect(options.results)
    socket.subscribe("advice")
    api, tag = f"{options.http}/api/v1", f"centring {uuid.uuid4()}"
    grid = {"columns": options.columns, "rows": options.rows, "step_um": options.step_um, "origin_um": [0, 0]}
    if problems := call(f"{api}/next-series", {"grid": grid, "tag": tag})["bad_settings"]:
        sys.exit("; ".join(problems))
    print("start the scan", flush=True)  # here a beamline arms its detector, and moves

    decision = wait_for_decision(socket, api, tag, seconds=300)
    if decision["code"] != "centre_here":
        sys.exit(decision["text"])
    print("move to", *decision["crystals"][0]["centre_um"], "um from the first box")


if __name__ == "__main__":
    main()
