"""A client for braggd. The modules `tables`, `ophyd` and `ioc` each need an extra: tables, bluesky and ioc."""
from braggd.client import Client
from braggd.connection import BraggdError
from braggd.series import GRID_CODES, STOP_CODES, Decision, NoDecision, Series

__all__ = ["GRID_CODES", "STOP_CODES", "BraggdError", "Client", "Decision", "NoDecision", "Series"]
