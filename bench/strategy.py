#!/usr/bin/env python3
"""Screens twelve simulated crystals, collects each by its strategy, and compares the result with the promise.

The shortest range comes from a search of this script's own, over the simulator's true orientation and reflections.
It needs gemmi and NumPy.
"""
import json
import math
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

BRAGGD = os.getenv("BRAGGD", "build/bin/braggd")
CRYSTALS = [
    ("P 1", "31,36,41,81,97,104"), ("P 1 21 1", "34,45,41,90,103,90"), ("C 1 2 1", "72,41,38,90,108,90"),
    ("P 21 21 21", "41,52,63,90,90,90"), ("I 2 2 2", "56,68,79,90,90,90"), ("P 41", "48,48,61,90,90,90"),
    ("P 43 21 2", "79,79,38,90,90,90"), ("R 3", "82,82,47,90,90,120"), ("P 31 2 1", "55,55,72,90,90,120"),
    ("P 61", "58,58,69,90,90,120"), ("P 61 2 2", "61,61,94,90,90,120"), ("I 21 3", "78,78,78,90,90,90")]
WAVELENGTH, PIXEL_MM, WIDTH, HEIGHT, GAP = 0.9795, 0.075, 1028, 1062, (512, 550)
TARGET = 0.95


def braggd(*arguments: object) -> str:
    return subprocess.run([BRAGGD, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def simulate(recipe: list[object], folder: Path, start: float, frames: int, edge: float = 2.5) -> Path:
    braggd("simulate", *recipe, "--start", start, "--frames", frames, "--oscillation", 1, "--resolution", edge,
           "--output", folder)
    return folder / "master.h5"


def crossings(truth: Any, indices: Any) -> Any:
    """The two angles, in degrees, at which each reflection reaches the detector; NaN where it does not."""
    q = indices @ np.reshape(truth["a_matrices"][0], (3, 3)).T
    # Turning about -x by phi gives q_z = q_z cos(phi) - q_y sin(phi), which must be -lambda q^2 / 2.
    with np.errstate(invalid="ignore", divide="ignore"):
        half = np.arccos(-WAVELENGTH * (q ** 2).sum(1) / 2 / np.hypot(q[:, 1], q[:, 2]))
    phi = np.arctan2(-q[:, 1], q[:, 2])[:, None] + np.stack([-half, half], 1)
    up = q[:, 1:2] * np.cos(phi) + q[:, 2:3] * np.sin(phi)
    scale = truth["distance_mm"] / PIXEL_MM / (1 / WAVELENGTH - WAVELENGTH * (q ** 2).sum(1, keepdims=True) / 2)
    x, y = truth["beam_centre_px"][0] - q[:, 0:1] * scale, truth["beam_centre_px"][1] - up * scale
    seen = (x >= 0) & (x < WIDTH) & (y >= 0) & (y < HEIGHT) & ((y < GAP[0]) | (y >= GAP[1]))
    return np.where(seen, np.degrees(phi), np.nan)


def shortest_range(folder: Path, group: str, resolution: float) -> float:
    truth = json.loads((folder / "truth.json").read_text())
    symmetry = gemmi.SpaceGroup(group)
    unique = gemmi.make_miller_array(gemmi.UnitCell(*truth["cell"]), symmetry, resolution)
    angles = np.hstack([crossings(truth, sign * unique @ np.array(op.rot) / op.DEN)
                        for op in symmetry.operations().sym_ops for sign in (1, -1)])
    waits = (np.nan_to_num((angles - start) % 360, nan=math.inf).min(1) for start in range(360))
    return float(min(np.sort(each)[math.ceil(TARGET * len(unique)) - 1] for each in waits))


def collect(recipe: list[object], group: str, plan: Any, folder: Path) -> float:
    """Returns the completeness. Frames of a degree keep this quick, and change no reflection's place."""
    two_theta = math.atan(WIDTH / 2 * PIXEL_MM / plan["distance_mm"])
    master = simulate(recipe, folder, plan["start_deg"], plan["range_deg"], WAVELENGTH / 2 / math.sin(two_theta / 2))
    braggd("process", master, "--space-group", group, "--d-min", plan["resolution"], "--output", folder)
    return float(json.loads((folder / "summary.json").read_text())["table_one"]["overall"]["completeness"])


print("group       range shortest promised collected | without the group: Laue range promised collected")
for seed, (group, cell) in enumerate(CRYSTALS, 1):
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        recipe: list[object] = ["--cell", cell, "--space-group", group, "--seed", seed, "--background", 0.1]
        shots = [simulate(recipe, root / f"shot{start}", start, 2) for start in (0, 45, 90)]
        told, untold = (json.loads(braggd("strategy", *shots, "--target-resolution", 2.5, *options.split(",")))
                        for options in (f"--space-group,{group}", "--target-completeness,0.95"))
        found = collect(recipe, group, told, root / "told")
        print(f"{group:11} {told['range_deg']:5} {shortest_range(root / 'told', group, told['resolution']):8.1f} "
              f"{told['completeness']:8.1%} {found:9.1%} | {untold['laue_group']:>23} {untold['range_deg']:5} "
              f"{untold['completeness']:8.1%} {collect(recipe, group, untold, root / 'untold'):9.1%}", flush=True)

# The exposure: frames as the plan asks for them should give an I/sigma of 2 in the outermost shell.
with tempfile.TemporaryDirectory() as temporary:
    root, counts, background = Path(temporary), 1500, 0.5
    shots = [simulate(["--counts", counts, "--b-factor", 40], root / f"shot{start}", start, 1, 2) for start in (0, 90)]
    plan = json.loads(braggd("strategy", *shots, "--space-group", "P43212"))
    nearer = json.loads((root / "shot0/truth.json").read_text())["distance_mm"] / plan["distance_mm"]
    braggd("simulate", "--counts", counts * plan["exposure_factor"], "--b-factor", 40, "--output", root,
           "--background", background * plan["exposure_factor"] * nearer ** 2, "--start", plan["start_deg"],
           "--frames", round(plan["range_deg"] / plan["oscillation_deg"]), "--oscillation", plan["oscillation_deg"],
           "--resolution", plan["resolution"])
    braggd("process", root / "master.h5", "--d-min", plan["resolution"], "--output", root)
    outer = json.loads((root / "summary.json").read_text())["table_one"]["outer"]
    print(plan["text"], f"From {outer['d_max']} to {outer['d_min']} A, I/sigma is {outer['i_over_sigma']}.")
