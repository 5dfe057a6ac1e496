"""Results as pandas tables. A table's `to_records()` gives a NumPy array."""
import io

import h5py
import pandas as pd

from braggd.client import Client
from braggd.series import Series


def series(client: Client, search: str = "", limit: int = 100) -> pd.DataFrame:
    """One row for each series, latest first."""
    return pd.json_normalize(client.list_series(search, limit=limit))


def frames(of: Series) -> pd.DataFrame:
    """One row for each frame so far, with the number of its lattices in place of the lattices."""
    return pd.DataFrame([each | {"lattices": len(each.get("lattices", []))} for each in of.frames()])


def shells(of: Series) -> pd.DataFrame:
    """The merging statistics by resolution; empty if nothing is merged."""
    return pd.DataFrame((of.summary()["statistics"] or {}).get("shells", []))


def members(of: Series) -> pd.DataFrame:
    """The series that were offered to the merge."""
    return pd.DataFrame((of.summary()["merging"] or {}).get("members", []))


def crystals(of: Series) -> pd.DataFrame:
    """A grid scan's crystals, best first."""
    return pd.DataFrame(of.summary()["crystals"] or [])


def reflections(of: Series) -> pd.DataFrame:
    """The unscaled reflections of results.h5, once the series has ended."""
    with h5py.File(io.BytesIO(of.read("results.h5"))) as file:
        return pd.DataFrame({name: column[:] for name, column in file["entry/reflections"].items()})
