"""An ophyd-async device and plan stubs, for Bluesky plans."""
import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

import bluesky.plan_stubs as bps
from bluesky.utils import Msg
from ophyd_async.core import AsyncStatus, StandardReadable, soft_signal_r_and_setter

from braggd.client import Client
from braggd.connection import POLL_SECONDS, BraggdError, Json
from braggd.series import Decision, Series

Result = TypeVar("Result")
Plan = Generator[Msg, Any, Result]


class Braggd(StandardReadable):
    """`prepare` takes the next series' settings. `trigger` waits for that series' end, and `read` gives its result."""

    def __init__(self, client: Client, name: str = "", timeout: float = 600) -> None:
        self._client, self._timeout = client, timeout
        self._series: Series | None = None
        with self.add_children_as_readables():
            self.series, self._set_series = soft_signal_r_and_setter(str)
            self.decision, self._set_decision = soft_signal_r_and_setter(str)
            self.verdict, self._set_verdict = soft_signal_r_and_setter(str)
            self.space_group, self._set_space_group = soft_signal_r_and_setter(str)
            self.frames, self._set_frames = soft_signal_r_and_setter(int)
            self.resolution, self._set_resolution = soft_signal_r_and_setter(float, math.nan, units="angstrom")
            self.completeness, self._set_completeness = soft_signal_r_and_setter(float, math.nan)
        super().__init__(name)

    @AsyncStatus.wrap
    async def prepare(self, value: Json) -> None:
        self._series = None
        self._set_decision("")
        self._show({})
        self._series = await asyncio.to_thread(self._client.expect, **value)

    @AsyncStatus.wrap
    async def trigger(self) -> None:
        self._show(await self._wait(lambda series: series.wait(POLL_SECONDS)))

    async def next_decision(self, *codes: str) -> Decision:
        decision = await self._wait(lambda series: series.next_decision(*codes, timeout=POLL_SECONDS))
        self._set_series(decision.series)
        self._set_decision(decision.code)
        return decision

    async def advice_to_stop(self) -> Decision | None:
        decision = await self._wait(lambda series: series.advice_to_stop(POLL_SECONDS))
        if decision:
            self._set_decision(decision.code)
        return decision

    async def _wait(self, wait_briefly: Callable[[Series], Result]) -> Result:
        """A thread cannot be cancelled, so the wait is made of short ones, between which a plan can be aborted."""
        if self._series is None:
            raise BraggdError(f"prepare {self.name} before the detector is armed")
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return await asyncio.to_thread(wait_briefly, self._series)
            except TimeoutError:
                if time.monotonic() > deadline:
                    raise

    def _show(self, summary: Json) -> None:
        overall = (summary.get("table_one") or {}).get("overall", {})
        self._set_series(summary.get("series", ""))
        self._set_verdict(summary.get("verdict") or "")
        self._set_space_group(summary.get("space_group") or "")
        self._set_frames(summary.get("frames", {}).get("ok", 0))
        self._set_resolution(overall.get("d_min") or summary.get("resolution") or math.nan)
        self._set_completeness(overall.get("completeness", math.nan))


def _result_of(work: Callable[[], Awaitable[Result]]) -> Plan[Result]:
    (task,) = yield from bps.wait_for([work])
    result: Result = task.result()
    return result


def next_decision(device: Braggd, *codes: str) -> Plan[Decision]:
    """Waits for a decision on the prepared series. Raises NoDecision if the series ends without one."""
    return (yield from _result_of(lambda: device.next_decision(*codes)))


def advice_to_stop(device: Braggd) -> Plan[Decision | None]:
    """Waits for enough_data or stop_for_damage. Returns None if the series is over first."""
    return (yield from _result_of(device.advice_to_stop))
