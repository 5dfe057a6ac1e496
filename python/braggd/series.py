"""One series, and its decisions. They are always read from its summary, so none can be missed or be another's."""
import http.client
import math
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from braggd.connection import BraggdError, Connection, Json

GRID_CODES = ("centre_here", "no_crystal", "inconclusive")
STOP_CODES = ("enough_data", "stop_for_damage")

Found = TypeVar("Found")


class NoDecision(BraggdError):
    """The series is over, and did not give the decision."""


@dataclass(frozen=True)
class Decision:
    series: str
    code: str
    text: str
    fields: Json

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


class Series:
    """`Client.expect` and `Client.series` make these. Every wait raises TimeoutError after `timeout` seconds."""

    def __init__(self, connection: Connection, find: Callable[[], str | None]) -> None:
        self._connection, self._find = connection, find
        self._ids: list[str] = []  # the series, and then those that continue it after pauses
        self._earlier: list[Decision] = []  # of all but the last of those
        self._given: set[int] = set()  # the places of the decisions that `next_decision` has returned

    @property
    def id(self) -> str | None:
        """None until the series has started."""
        if not self._ids and (found := self._find()):
            self._ids.append(found)
        return self._ids[-1] if self._ids else None

    def _path(self, *parts: str) -> str:
        if (own := self.id) is None:
            raise BraggdError("the series has not started")
        return "/".join(urllib.parse.quote(part, safe="") for part in ("series", own, *parts))

    def summary(self) -> Json:
        return dict(self._connection.api(self._path()))

    def frames(self) -> Iterator[Json]:
        """The message of each frame so far, in order."""
        start = 0
        while (page := self._connection.api(self._path("frames") + f"?from={start}&limit=10000"))["frames"]:
            yield from page["frames"]
            start = page["next"]

    def files(self) -> list[str]:
        return [each["name"] for each in self._connection.api(self._path("files"))]

    def read(self, name: str) -> bytes:
        """One of the result files."""
        return self._connection.request("/api/v1/" + self._path("files", name))

    def wait(self, timeout: float = math.inf) -> Json:
        """Returns the last summary, once the series has ended and its files are complete."""
        return self._until(lambda: summary if _has_ended(summary := self.summary()) else None, timeout)

    def next_decision(self, *codes: str, timeout: float = math.inf) -> Decision:
        """The first decision with one of the codes, or with any code, that this method has not yet returned."""
        def look() -> Decision | None:
            decisions, summary, is_over = self._follow()
            for place, decision in enumerate(decisions):
                if place not in self._given and decision.code in (codes or [decision.code]):
                    self._given.add(place)
                    return decision
            if is_over:
                raise NoDecision(f"series {self.id} ended without that decision. {summary['verdict_reason']}")
            return None

        return self._until(look, timeout)

    def advice_to_stop(self, timeout: float = math.inf) -> Decision | None:
        """Waits for enough_data or stop_for_damage, and returns None if it is too late to act on either.

        Advice can come after the last frame, when the shutter may be open for the next sample.
        """
        try:
            decision = self.next_decision(*STOP_CODES, timeout=timeout)
        except NoDecision:
            return None
        latest = self._until(lambda: list(self._connection.api("series?limit=1")), timeout)[0]
        return decision if latest["series"] == self.id and not latest["complete"] else None

    def _follow(self) -> tuple[list[Decision], Json, bool]:
        """The decisions so far, the latest summary, and whether no more can come."""
        summary = self.summary()
        own = [Decision(summary["series"], each["code"], each["text"], each) for each in summary["decisions"]]
        if summary["end_reason"] != "timeout":
            return self._earlier + own, summary, _has_ended(summary)
        # The frames may yet go on, in a continuation. If another series has started instead, they will not.
        listed = [each["series"] for each in self._connection.api("series")]
        later = listed[:listed.index(summary["series"])] if summary["series"] in listed else listed
        for each in later:
            if self._connection.api(f"series/{each}")["continues"] == summary["series"]:
                self._ids.append(each)
                self._earlier += own
                return self._follow()
        return self._earlier + own, summary, bool(later)

    def _until(self, look: Callable[[], Found | None], timeout: float) -> Found:
        deadline = time.monotonic() + timeout
        while True:
            why = "it has not come"
            try:
                if self.id is None:
                    why = "the series has not started"
                elif (found := look()) is not None:
                    return found
            except (OSError, http.client.HTTPException) as error:
                why = f"the daemon does not answer ({error})"  # it may be restarting
            if time.monotonic() >= deadline:
                raise TimeoutError(why)
            self._connection.await_news(deadline)


def _has_ended(summary: Json) -> bool:
    """A series that a crash cut off is never complete, and has no mode."""
    return bool(summary["complete"] or summary["mode"] == "unknown")
