#!/usr/bin/env python3
"""history.py [SERIES] times the daemon's start, its first page and its first search, with that many series on disk."""
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

BRAGGD = os.getenv("BRAGGD", "build/bin/braggd")
COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 100000
LINKS_TO_A_FILE = 50000  # within what a file system allows
SUMMARY = (Path(__file__).parents[1] / "tests/formats/v1/rotation/summary.json").read_text()

with tempfile.TemporaryDirectory() as temporary:
    root = Path(temporary)
    for number in range(COUNT):
        (folder := root / f"20250101-000000-{number:08x}").mkdir()
        if number % LINKS_TO_A_FILE == 0:
            (original := folder / "summary.json").write_text(SUMMARY)
        else:
            os.link(original, folder / "summary.json")
    start = time.monotonic()
    with subprocess.Popen([BRAGGD, "serve", "--device", "cpu", "--source", f"ipc://{root}/in", "--output", temporary,
                           "--publish", f"ipc://{root}/out", "--http", "127.0.0.1:0"],
                          stderr=subprocess.PIPE, text=True) as daemon:
        url = next(found[0] for line in daemon.stderr or [] if (found := re.search(r"http://\S+", line)))
        print(f"ready after {time.monotonic() - start:.2f} s")
        for query in "", f"?offset={COUNT - 100}", "?search=0000002a", "?search=0000002b":
            while (reply := urllib.request.urlopen(f"{url}api/v1/series{query}")).headers["X-List-Whole"] != "true":
                pass
            print(f"/series{query}: {len(json.load(reply))} of {reply.headers['X-Total-Count']} after "
                  f"{time.monotonic() - start:.2f} s")
        print(*re.findall(r"VmRSS.*", Path(f"/proc/{daemon.pid}/status").read_text()))
        daemon.terminate()
