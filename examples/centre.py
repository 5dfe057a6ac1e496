#!/usr/bin/env python3
"""centre.py COLUMNS ROWS [HTTP RESULTS] announces a grid scan, and says where to move the sample."""
import sys

import braggd

grid = {"columns": int(sys.argv[1]), "rows": int(sys.argv[2]), "step_um": 20, "origin_um": [0, 0]}
scan = braggd.Client(*sys.argv[3:]).expect(grid=grid)
print("start the scan", flush=True)  # here a beamline arms its detector, and moves
decision = scan.next_decision(*braggd.GRID_CODES, timeout=300)
if decision.code != "centre_here":
    sys.exit(decision.text)
print("move to", *decision["crystals"][0]["centre_um"], "um from the first box")
