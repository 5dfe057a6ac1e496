#!/usr/bin/env python3
"""Run a command, such as one that closes the shutter, once there are enough data or too much damage."""

import argparse
import json
import subprocess
import sys
import urllib.request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--http", default="http://127.0.0.1:5571")
    options = parser.parse_args()
    with urllib.request.urlopen(f"{options.http}/api/v1/events?types=advice", timeout=30) as events:
        print("listening", flush=True)
        for line in events:
            advice = json.loads(line[5:]) if line.startswith(b"data:") else {}
            if advice.get("code") in ("enough_data", "stop_for_damage"):
                print(advice["text"], flush=True)
                sys.exit(subprocess.run(options.command).returncode)
    sys.exit("the daemon has gone")


if __name__ == "__main__":
    main()
