#!/usr/bin/env python3
"""Checks the use of a reference on simulated crystals: the choice of indexing, and a ligand in the first map."""
import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
BRAGGD = os.environ.get("BRAGGD", str(Path(__file__).parent / "../build/bin/braggd"))
CELLS = {"P 41": (52, 52, 61, 90), "P 31 2 1": (58, 58, 72, 120), "P 21 3": (76, 76, 76, 90)}  # a, b, c, gamma
CENTRE = np.array([12.0, 20.0, 8.0])
RANDOM = np.random.default_rng(1)


def ball(atoms: int, centre: Array) -> Array:
    """Atoms at random, at a protein's density."""
    directions = RANDOM.normal(size=(atoms, 3))
    radii = (atoms * 17 * 3 / (4 * np.pi) * RANDOM.uniform(size=(atoms, 1))) ** (1 / 3)
    return np.asarray(centre + radii * directions / np.linalg.norm(directions, axis=1, keepdims=True))


def write_pdb(path: Path, group: str, protein: Array, ligand: Array | None = None) -> Path:
    a, b, c, gamma = CELLS[group]
    atoms = [(at, 1.0) for at in protein] + ([] if ligand is None else [(at, 0.5) for at in ligand])
    lines = [f"CRYST1{a:9.3f}{b:9.3f}{c:9.3f}  90.00  90.00{gamma:7.2f} {group}"]
    lines += [f"ATOM  {n:5d}  C   UNK A{n:4d}    {x:8.3f}{y:8.3f}{z:8.3f}{occupancy:6.2f} 20.00           C"
              for n, ((x, y, z), occupancy) in enumerate(atoms, 1)]
    path.write_text("\n".join(lines) + "\nEND\n")
    return path


def process(work: Path, true: Path, reference: Path, recipe: str) -> dict[str, Any]:
    for words in (["simulate", "--pdb", str(true), "--resolution", "2.2", "--output", str(work), *recipe.split()],
                  ["process", str(work / "master.h5"), "--reference", str(reference), "--output", str(work / "out")]):
        subprocess.run([BRAGGD, *words], check=True, capture_output=True)
    return dict(json.loads((work / "out/summary.json").read_text()))


def correlation_with_truth(work: Path) -> float:
    """Of the logarithms of the intensities in final.cif with those of the true ones that have the same indices."""
    true = {tuple(row[:3]): row[3] for row in np.loadtxt(work / "truth.hkl")}
    lines = (work / "out/final.cif").read_text().split("data_unmerged")[0].splitlines()
    tags = [line.split(".")[1] for line in lines if line.startswith("_refln.")]
    rows = [dict(zip(tags, line.split())) for line in lines if len(line.split()) == len(tags)]
    pairs = [(true.get(tuple(float(row[f"index_{axis}"]) for axis in "hkl"), np.nan), float(row["intensity_meas"]))
             for row in rows if row["intensity_meas"] not in "?."]
    logarithms = np.log([pair for pair in pairs if pair[0] > 0 and pair[1] > 0])
    return float(np.corrcoef(logarithms.T)[0, 1])


def check_indexing(work: Path, mounts: int) -> None:
    for group in CELLS:
        model = write_pdb(work / "model.pdb", group, ball(800, CENTRE))
        recipes = [f"--frames 40 --oscillation 1 --mount {mount}" for mount in range(mounts)]
        for recipe in recipes + ([] if group == "P 31 2 1" else ["--frames 200"]):
            summary = process(work, model, model, recipe)
            print(f"{group:9}{recipe:40}{summary['space_group']:9} CC with the truth {correlation_with_truth(work):.3f}"
                  f"  R {summary['model']['r_work']:.3f}", flush=True)


def check_ligand(work: Path) -> None:
    protein = ball(1000, CENTRE)
    ligand = CENTRE + [0, 0, 19] + [[1.25 * (i % 5), 2.5 * (i // 5) + 0.8 * (i % 5 % 2), 0] for i in range(10)]
    cosine, sine = np.cos(np.radians(1)), np.sin(np.radians(1))
    turned = CENTRE + (protein - CENTRE) @ np.array([[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]])
    reference = write_pdb(work / "turned.pdb", "P 41", turned)
    for name, atoms in ("with a ligand", ligand), ("with none", None):
        true = write_pdb(work / "model.pdb", "P 41", protein, atoms)
        model = process(work, true, reference, "--frames 120 --oscillation 1")["model"]
        peak = model["difference_peaks"][0]
        edges = np.array(CELLS["P 41"][:3])
        x, y, z = peak["position"] / edges
        mates = np.array([[x, y, z], [-y, x, z + 0.25], [-x, -y, z + 0.5], [y, -x, z + 0.75]])
        offsets = mates[:, None] - ligand / edges
        distance = np.linalg.norm((offsets - np.round(offsets)) * edges, axis=2).min()
        print(f"{name}: R {model['r_work']:.3f}; the highest peak is {peak['height_sigma']} sigma, "
              f"{distance:.1f} angstrom from the ligand's place")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mounts", type=int, default=8, help="for each space group")
    mounts = parser.parse_args().mounts
    with tempfile.TemporaryDirectory() as folder:
        check_ligand(Path(folder))
        check_indexing(Path(folder), mounts)


if __name__ == "__main__":
    main()
