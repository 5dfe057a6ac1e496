"""Serve braggd's state, figures and decisions as EPICS process variables."""
import argparse
import asyncio
import http.client
import logging
import math
import os
import time
from typing import Any

from caproto import (AccessRights, AlarmSeverity, AlarmStatus, ChannelAlarm, ChannelChar, ChannelDouble, ChannelInteger,
                     ChannelString)
from caproto.asyncio.server import start_server

from braggd.client import Client
from braggd.connection import POLL_SECONDS, BraggdError, Json
from braggd.series import STOP_CODES

# A string of Channel Access has 40 bytes at most, so longer texts are arrays of characters.
LONG_TEXTS = {"Tag", "Reason", "Warnings", "Decision:Text", "Decision:Tag"}
LONGEST_TEXT_BYTES = 2048
STRATEGY_FIELDS = {"Start": "start_deg", "Range": "range_deg", "Oscillation": "oscillation_deg",
                   "Distance": "distance_mm", "ExposureFactor": "exposure_factor", "Resolution": "resolution",
                   "Completeness": "completeness"}


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _numbers(values: list[float] | None, count: int) -> list[float]:
    return ([float(each) for each in values or []] + [math.nan] * count)[:count]


def series_values(summary: Json) -> Json:
    """An empty summary gives the values from before the first series."""
    merged = (summary.get("statistics") or {}).get("to_resolution", {})
    frames = summary.get("frames", {}).get("ok", 0)
    is_open = summary.get("complete") is False
    return {
        "Series": summary.get("series", ""), "Tag": summary.get("tag") or "", "Mode": summary.get("mode", ""),
        "State": ("running" if frames else "armed") if is_open else summary.get("end_reason") or "idle",
        "Frames": frames, "Hits": summary.get("hits", 0), "Indexed": summary.get("indexed", 0),
        "HitRate": _number((summary.get("rates", {}).get("recent") or {}).get("hit")),
        "Resolution": _number(summary.get("resolution")), "Cell": _numbers(summary.get("cell"), 6),
        "SpaceGroup": summary.get("space_group") or "", "Completeness": _number(merged.get("completeness")),
        "Multiplicity": _number(merged.get("multiplicity")), "IOverSigma": _number(merged.get("i_over_sigma")),
        "CCHalf": _number(merged.get("cc_half")), "Verdict": summary.get("verdict") or "",
        "Reason": summary.get("verdict_reason") or "",
        "Warnings": " ".join(each["code"] for each in summary.get("warnings", [])),
        "Stop": int(is_open and any(each["code"] in STOP_CODES for each in summary["decisions"]))}


def decision_values(summary: Json, decision: Json, count: int) -> Json:
    """The count is written last, so that a client that watches it finds the rest in place."""
    best = (decision.get("crystals") or [{}])[0]
    strategy = decision if decision.get("code") == "strategy" else {}
    return {
        "Decision:Series": summary.get("series", ""), "Decision:Tag": summary.get("tag") or "",
        "Decision:Text": decision.get("text", ""), "Decision:Centre": _numbers(best.get("centre_of_mass"), 3),
        "Decision:CentreUm": _numbers(best.get("centre_um"), 3), "Decision:Factor": _number(decision.get("factor")),
        **{f"Decision:{name}": _number(strategy.get(key)) for name, key in STRATEGY_FIELDS.items()},
        "Decision:Code": decision.get("code", ""), "Decision:Count": count}


class Watcher:
    """Turns the daemon's series into updates, with one for each decision, in order."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._served: dict[str, int] | None = None  # how many decisions of each series; -1 once it has ended
        self._count = 0

    def updates(self) -> list[Json]:
        self._client.connection.await_news(time.monotonic() + POLL_SECONDS / 2)
        listed = [each for each in self._client.list_series() if each["mode"] != "unknown"]
        if self._served is None:  # decisions from before the IOC started are stale
            self._served = {each["series"]: -1 for each in listed if each["complete"]}
        served = {each["series"]: self._served.get(each["series"], 0) for each in reversed(listed)}
        count, updates = self._count, []
        summary: Json = {}
        for own in [each for each in served if served[each] >= 0 or each == listed[0]["series"]]:
            summary = self._client.series(own).summary()
            for decision in summary["decisions"][served[own]:] if served[own] >= 0 else []:
                updates.append(decision_values(summary, decision, count := count + 1))
            served[own] = -1 if summary["complete"] else len(summary["decisions"])
        state = {"Connected": 1, "Sources": self._client.status()["sources_connected"], **series_values(summary)}
        # Nothing counts as served until every request has succeeded.
        self._served, self._count = served, count
        return [state, *updates]


def _channel(name: str, value: Any, alarm: Any) -> Any:
    if name in LONG_TEXTS:
        channel = ChannelChar(value=value, max_length=LONGEST_TEXT_BYTES, string_encoding="utf-8", alarm=alarm)
    elif isinstance(value, str):
        channel = ChannelString(value=value, alarm=alarm)
    elif isinstance(value, int):
        channel = ChannelInteger(value=value, alarm=alarm)
    else:
        channel = ChannelDouble(value=value, precision=3, alarm=alarm)
    channel.check_access = lambda hostname, username: AccessRights.READ
    return channel


async def serve(client: Client, prefix: str, interfaces: list[str]) -> None:
    stale = ChannelAlarm(status=AlarmStatus.COMM, severity=AlarmSeverity.INVALID_ALARM)
    values = {"Connected": 0, "Sources": 0, **series_values({}), **decision_values({}, {}, 0)}
    channels = {name: _channel(name, value, None if name == "Connected" else stale) for name, value in values.items()}
    server = asyncio.create_task(start_server({prefix + name: each for name, each in channels.items()},
                                              interfaces=interfaces))
    watcher = Watcher(client)
    while not server.done():
        try:
            updates = await asyncio.to_thread(watcher.updates)
            alarm = AlarmStatus.NO_ALARM, AlarmSeverity.NO_ALARM
        except (OSError, http.client.HTTPException, BraggdError) as error:
            if values["Connected"] or isinstance(error, BraggdError):
                logging.error("braggd does not answer: %s", error)
            updates, alarm = [{"Connected": 0, "Stop": 0}], (AlarmStatus.COMM, AlarmSeverity.INVALID_ALARM)
        if stale.severity != alarm[1]:
            await stale.write(status=alarm[0], severity=alarm[1])
        for name, value in (item for update in updates for item in update.items()):
            if repr(value) != repr(values[name]):  # by their text, in which NaN equals NaN
                values[name] = value
                if name in LONG_TEXTS:
                    value = value.encode()[:LONGEST_TEXT_BYTES - 1].decode(errors="ignore")
                await channels[name].write(value, verify_value=False)
    await server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", default="BRAGGD:", help="of every process variable's name")
    parser.add_argument("--http", default="http://127.0.0.1:5571", help="the daemon's --http, as a URL")
    parser.add_argument("--results", default="tcp://127.0.0.1:5570", help="the daemon's --publish")
    parser.add_argument("--interface", action="append", help="an address to serve on; repeatable; else 127.0.0.1")
    options = parser.parse_args()
    if not options.interface:  # beacons would otherwise be broadcast
        os.environ.setdefault("EPICS_CAS_AUTO_BEACON_ADDR_LIST", "NO")
        os.environ.setdefault("EPICS_CAS_BEACON_ADDR_LIST", "127.0.0.1")
    with Client(options.http, options.results) as client:
        asyncio.run(serve(client, options.prefix, options.interface or ["127.0.0.1"]))


if __name__ == "__main__":
    main()
