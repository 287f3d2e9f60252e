"""Times and durations on their way in and out: numbers of any type, or NumPy's dates."""

import datetime
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _scalars
from ._array import Array

Unit: TypeAlias = tuple[int, int]
"""The length of a unit of time: this many ticks, of which the second number make a second."""
Times: TypeAlias = tuple[_native.Array, int | None, Unit | None]
"""Times in 64 bits, with the digits of the type that floats had, or the unit of dates."""
Duration: TypeAlias = int | float | np.timedelta64 | datetime.timedelta

DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
SECONDS_IN = {"W": 604_800, "D": 86_400, "h": 3_600, "m": 60, "s": 1}
PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


def are_dates(value: Any) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m")


def dates(value: Any, name: str) -> NDArray[Any]:
    """Dates or durations in a NumPy array. Those of pandas that have a time zone come in UTC."""
    return _inputs.as_numpy(value if isinstance(value, np.ndarray) else _in_utc(value), name)


def _in_utc(value: Any) -> NDArray[Any]:
    return np.asarray(value, getattr(value.dtype, "base", value.dtype))


def checked(value: Any, name: str) -> Times:
    """A private copy of a list of times."""
    if isinstance(value, list | tuple):
        value = _inputs.as_numpy(value, name)
    if are_dates(value):
        values = dates(value, name)
        if values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in ("Y", "M"):
            values = values.astype("datetime64[D]")
        counts = _inputs.ids(values.astype(np.int64), name, "int64")
        # An empty list, or one of nothing but NaT, has no unit.
        return counts, None, _unit(values.dtype, name) if (~np.isnat(values)).any() else (1, 1)
    array = _inputs.flat(value, name, _inputs.INTEGERS | _inputs.FLOATS, "numbers or dates")
    digits = DIGITS.get(array.dtype)
    return _inputs.copy(array, name, "float64" if digits else "int64", _inputs.HOST), digits, None


def duration(value: Any, name: str) -> tuple[int, Unit] | float:
    if isinstance(value, datetime.timedelta):
        # The subclass in pandas also has nanoseconds.
        value = value.to_numpy() if hasattr(value, "to_numpy") else np.timedelta64(value)
    if isinstance(value, np.timedelta64):
        if np.isnat(value):
            raise ValueError(f"{name} is NaT, which is no duration")
        return _scalars.integer(value.astype(np.int64), name), _unit(value.dtype, name)
    if isinstance(value, numbers.Integral):
        return _scalars.integer(value, name), (1, 1)
    return _scalars.real(value, name)


def _unit(dtype: np.dtype[Any], name: str) -> Unit:
    base, multiple = np.datetime_data(dtype)
    if base not in SECONDS_IN | PER_SECOND:
        raise ValueError(
            f"{name} has the type {dtype}, whose unit has no fixed length: use days or shorter"
        )
    return multiple * SECONDS_IN.get(base, 1), PER_SECOND.get(base, 1)


def seconds(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Dates or durations as seconds: int64, or float64 if any has a fraction."""
    counts, _, unit = checked(values, name)
    ticks, per_second = unit or (1, 1)
    whole, rest = np.divmod(Array(counts).numpy() * ticks, per_second)
    return whole + rest / per_second if rest.any() else whole  # type: ignore[no-any-return]


def of_ticks(counts: NDArray[np.int64], per_second: int) -> NDArray[Any]:
    """Counts of ticks since 1970: plain numbers if the ticks are seconds, and otherwise dates."""
    units = [unit for unit, count in PER_SECOND.items() if count == per_second]
    return counts.view(f"datetime64[{units[0]}]") if units else counts
