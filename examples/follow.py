#!/usr/bin/env python3
"""Print each frame's result and each piece of advice, until a series ends."""

import argparse
import json

import zmq


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", default="tcp://127.0.0.1:5570")
    socket = zmq.Context().socket(zmq.SUB)
    socket.connect(parser.parse_args().results)
    socket.subscribe("")
    while True:
        message = json.loads(socket.recv_multipart()[1])
        if message["type"] == "frame" and message["status"] == "ok":
            cells = [lattice["cell"] for lattice in message["lattices"]]
            print(f"frame {message['frame']}: {message['spots']} spots", *cells, flush=True)
        elif message["type"] == "advice":
            print(f"{message['code']}: {message['text']}", flush=True)
        elif message["type"] == "end":
            print(f"{message['indexed']} indexed; space group {message['space_group']}")
            return


if __name__ == "__main__":
    main()
