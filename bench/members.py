#!/usr/bin/env python3
"""Merges simulated wedges of 10 degrees, and prints which are left out, the clusters, and how the time grows."""
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

BRAGGD = os.getenv("BRAGGD", "build/bin/braggd")
CRYSTAL = "--cell 55,55,72,90,90,90 --space-group P41212 --resolution 2.4 --frames 10 --oscillation 1".split()


def braggd(*arguments: object) -> None:
    subprocess.run([BRAGGD, *map(str, arguments)], check=True, capture_output=True)


def wedge(folder: Path, mount: int, seed: int = 1, counts: int = 3000, oscillation: float = 1) -> Path:
    """Another seed is another structure in the same cell. The frames always turn by 1 degree."""
    braggd("simulate", *CRYSTAL, "--seed", seed, "--mount", mount, "--counts", counts, "--output", folder / "frames")
    results = folder / f"seed{seed}_mount{mount}_counts{counts}_oscillation{oscillation}"
    braggd("process", folder / "frames/master.h5", "--oscillation", oscillation, "--output", results)
    return results


def merge(title: str, wedges: list[Path]) -> None:
    output, start = wedges[0].parent / "merged", time.monotonic()
    braggd("merge", *wedges, "--output", output)
    seconds, summary = time.monotonic() - start, json.loads((output / "summary.json").read_text())
    members = summary["merging"]["members"]
    clusters = [each["cluster"] for each in members]
    print(f"{title}: {summary['space_group']}, CC1/2 {summary['statistics']['overall']['cc_half']}, {seconds:.1f} s, "
          f"clusters of {[clusters.count(each) for each in sorted(set(clusters) - {None})]}")
    for each in members:
        if each["left_out"]:
            print(f"    {Path(each['name']).name}: {each['reason']}")


with tempfile.TemporaryDirectory() as temporary:
    root = Path(temporary)
    sound = [wedge(root, mount) for mount in range(100)]
    other = [wedge(root, mount, seed=2) for mount in range(8)]
    weak = [wedge(root, mount, counts=counts) for mount, counts in enumerate([60, 100, 100, 200, 300], 100)]
    merge("two of another structure", [*other[:2], *sound[:17], wedge(root, 200, oscillation=0.5)])
    merge("five weak ones", weak + sound[:15])
    merge("twelve and eight", other + sound[:12])
    merge("10 wedges", sound[:10])
    merge("100 wedges", sound)
