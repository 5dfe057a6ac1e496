"""Announces series to the daemon, and finds them."""
import urllib.parse
import uuid
from typing import Any

from braggd.connection import BraggdError, Connection, Json
from braggd.series import Series


class Client:
    """`results` is the daemon's --publish. It only shortens the waits, and may be None.

    Without `token`, the variable BRAGGD_TOKEN or BRAGGD_READ_TOKEN is used.
    """

    def __init__(self, http: str = "http://127.0.0.1:5571", results: str | None = "tcp://127.0.0.1:5570",
                 token: str | None = None) -> None:
        self.connection = Connection(http, results, token)

    def expect(self, **settings: Any) -> Series:
        """Gives settings to the next series, and returns that series. Call this before the detector is armed.

        The series is recognised by its tag, which is made up if none is given. With `detector_series_id`, the
        detector may already be armed. Raises BraggdError if the daemon cannot use a setting.
        """
        tag = settings.setdefault("tag", uuid.uuid4().hex[:12])
        armed = settings.get("detector_series_id")
        earlier = {each["series"] for each in self.list_series()
                   if armed is None or each["complete"] or each["detector_series_id"] != armed}
        if problems := self.connection.api("next-series", "PUT", settings)["bad_settings"]:
            # The daemon has kept the other settings, which must not fall to whichever series comes next.
            self.connection.api("next-series", "PUT", {"detector_series_id": armed})
            raise BraggdError("; ".join(problems))

        def find() -> str | None:
            own = None
            for each in self.list_series():  # latest first, so only later series come before an earlier one
                if each["series"] in earlier and armed is None:
                    break
                if each["tag"] == tag and each["series"] not in earlier:
                    own = each["series"]
            return own

        return Series(self.connection, find)

    def series(self, series_id: str) -> Series:
        return Series(self.connection, lambda: series_id)

    def list_series(self, search: str = "", offset: int = 0, limit: int = 100) -> list[Json]:
        """The main fields of each series that has all the words of `search`, latest first."""
        query = {"search": search, "offset": offset, "limit": limit}
        return list(self.connection.api("series?" + urllib.parse.urlencode({k: v for k, v in query.items() if v})))

    def status(self) -> Json:
        return dict(self.connection.api("status"))

    def end_group(self, name: str) -> None:
        self.connection.api("groups/" + urllib.parse.quote(name, safe=""), "DELETE")

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
