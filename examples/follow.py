#!/usr/bin/env python3
"""follow.py [HTTP RESULTS] waits for the next series to end, and prints its frames, its advice and its verdict."""
import sys

import braggd

series = braggd.Client(*sys.argv[1:]).expect()
print("listening", flush=True)
summary = series.wait()
for frame in series.frames():
    print(f"frame {frame['frame']}: {frame.get('spots', 'no')} spots")
for advice in summary["warnings"] + summary["decisions"]:
    print(f"{advice['code']}: {advice['text']}")
print(f"{summary['verdict']}: {summary['verdict_reason']}")
