"""A Bluesky plan that centres a crystal, screens it, and collects by the strategy until there are enough data."""
from typing import Any, Protocol

import bluesky.plan_stubs as bps

import braggd
from braggd.ophyd import Braggd, Plan, advice_to_stop, next_decision


class Beamline(Protocol):
    """The beamline's own plans. Those that collect return once the detector has begun."""

    def scan_grid(self, columns: int, rows: int) -> Plan[None]: ...
    def move_sample(self, position_um: list[float]) -> Plan[None]: ...
    def screen(self) -> Plan[None]: ...
    def rotate(self, strategy: braggd.Decision) -> Plan[None]: ...
    def stop(self) -> Plan[None]: ...


def collect_one_sample(analysis: Braggd, beamline: Beamline, **settings: Any) -> Plan[None]:
    grid = {"columns": 8, "rows": 5, "step_um": 20, "origin_um": [0, 0]}
    yield from bps.prepare(analysis, {"grid": grid, "rank_by": "quality"}, wait=True)
    yield from beamline.scan_grid(8, 5)
    found = yield from next_decision(analysis, *braggd.GRID_CODES)
    if found.code != "centre_here":
        return
    yield from beamline.move_sample(found["crystals"][0]["centre_um"])

    yield from bps.prepare(analysis, settings | {"strategy": True}, wait=True)
    yield from beamline.screen()
    strategy = yield from next_decision(analysis, "strategy")

    yield from bps.open_run()
    yield from bps.prepare(analysis, settings, wait=True)
    yield from beamline.rotate(strategy)
    if (yield from advice_to_stop(analysis)):
        yield from beamline.stop()
    yield from bps.trigger_and_read([analysis])
    yield from bps.close_run()
