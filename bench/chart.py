#!/usr/bin/env python3
"""Draws the output of `braggd bench --json`, with all its rows, against the peers and the floors."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import pyplot


class Work(NamedTuple):
    """Rates are for a second. 0 stands for none."""

    name: str
    ours: float
    peer_name: str
    peer: float
    floor_name: str
    floor: float


def works_of(report: Any) -> list[Work]:
    def value(row: str, words: str) -> float:
        return next(float(each["value"]) for each in report["figures"] if each["row"] == row and words in each["what"])

    small, large = (1000 / stage["floor_ms"]["upload"] for stage in report["stages"][:2])
    return [
        Work("1  spots, 4M", value("1", "4M"), "Diamond's service", 800, "the bus", small),
        Work("1  spots, 16M", value("1", "16M"), "Diamond's service", 261, "the bus", large),
        Work("2  stills with no cell, 4M", value("2", "stills"), "", 0, "the bus", small),
        Work("3  rotation to files, 16M", 3600 / value("3", "first frame"), "mxi, on a laptop", 3600 / 36.6,
             "the bus", large),
        Work("4  stills over ZeroMQ, 4M", value("4", "serve"), "", 0, "a bare receiver", value("floor", "one conn")),
        Work("6  direction searches", 1000 / value("6", "fused"), "the plain form", 1000 / value("6", "the plain"),
             "", 0),
        Work("7  lists with a cell", value("7", "indexing"), "ffbidx", 13200, "", 0),
    ]


def draw(works: list[Work], path: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(8.5, 5.2), layout="constrained")
    place, ticks = 0.0, []
    for work in works:
        bars = [(work.peer_name, work.peer, "#e0a458"), ("braggd", work.ours, "#1f5f99"),
                (f"floor: {work.floor_name}", work.floor, "#c8ccd0")]
        bars = [bar for bar in bars if bar[1] > 0]
        ticks.append(place + (len(bars) - 1) / 2)
        for name, rate, colour in bars:
            axes.barh(place, rate, height=0.9, color=colour)
            axes.text(rate * 1.05, place, f"{rate:,.0f}  {name}", va="center", fontsize=8)
            place += 1
        place += 0.8
    axes.set(xscale="log", xlim=(50, 300000), ylim=(place - 1, -1), xlabel="a second")
    axes.set_yticks(ticks, [work.name for work in works])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("image", type=Path)
    arguments = parser.parse_args()
    draw(works_of(json.loads(arguments.report.read_text())), arguments.image)
