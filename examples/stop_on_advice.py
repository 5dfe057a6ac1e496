#!/usr/bin/env python3
"""Run a command, such as one that closes the shutter, once one series has enough data or too much damage.

Start it before the series. Advice can come after the last frame, when the shutter may be open for the next
sample, so it is obeyed only until the series has ended, or another has started.
"""

import argparse
import json
import subprocess
import sys
import urllib.request
from collections.abc import Iterable
from typing import Any


def reason_to_stop(messages: Iterable[dict[str, Any]], tag: str | None) -> str | None:
    """None if the series is over before there is one."""
    series = None
    for message in messages:
        if message["type"] == "start":
            if series is None and tag in (None, message.get("tag")) or series and message.get("continues") == series:
                series = message["series"]
            elif series not in (None, message["series"]):
                return None
        elif message["series"] != series:
            continue
        elif message["type"] == "end" and message["end_reason"] != "timeout":
            return None
        elif message.get("code") in ("enough_data", "stop_for_damage"):
            return str(message["text"])
    sys.exit("the daemon has gone")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--tag", help="wait for the series with this tag, and not for the next one")
    parser.add_argument("--http", default="http://127.0.0.1:5571")
    options = parser.parse_args()
    with urllib.request.urlopen(f"{options.http}/api/v1/events?types=start,advice,end", timeout=30) as events:
        print("listening", flush=True)
        reason = reason_to_stop((json.loads(line[5:]) for line in events if line.startswith(b"data:")), options.tag)
    print(reason or "the series is over, and the command was not run", flush=True)
    sys.exit(subprocess.run(options.command).returncode if reason else 0)


if __name__ == "__main__":
    main()
