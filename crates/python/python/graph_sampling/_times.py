"""Converts times and durations, which are numbers or dates, to and from their native form."""

import datetime
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _scalars
from ._array import Array

Unit: TypeAlias = tuple[int, int]
"""A unit of time as a fraction of a second: `(60, 1)` is a minute, `(1, 1000)` a millisecond."""
Times: TypeAlias = tuple[_native.Array, int | None, Unit | None]
"""Times as 64-bit values, then the bits of precision of their original type if they were floats,
and then their unit if they were dates."""
Duration: TypeAlias = int | float | np.timedelta64 | datetime.timedelta

DATES = datetime.date, np.datetime64
DURATIONS = datetime.timedelta, np.timedelta64
DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
SECONDS_IN = {"W": 604_800, "D": 86_400, "h": 3_600, "m": 60, "s": 1}
PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


def are_dates(value: Any) -> bool:
    """Whether `value` lists dates or durations, in NumPy's types or as Python objects."""
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if isinstance(value, list | tuple) or (kind == "O" and getattr(value, "ndim", 0)):
        return isinstance(next(iter(value), None), DATES + DURATIONS)
    return kind in ("M", "m")


def dates(value: Any, name: str) -> NDArray[Any]:
    """Converts dates or durations to a NumPy array. Dates with a time zone become UTC."""
    if isinstance(value, list | tuple) or value.dtype.kind == "O":
        return _from_objects(list(value), name)
    return _inputs.as_numpy(value if isinstance(value, np.ndarray) else _in_utc(value), name)


def _from_objects(values: list[Any], name: str) -> NDArray[Any]:
    are_durations = isinstance(values[0], DURATIONS)
    for at, value in enumerate(values):
        if not isinstance(value, DURATIONS if are_durations else DATES):
            kind = "duration" if are_durations else "date"
            raise TypeError(f"{name}[0] is a {kind}, but {name}[{at}] is {value!r}")
    converted = np.array([_numpy_scalar(value) for value in values])
    has_zone = {getattr(value, "tzinfo", None) is not None for value in values}
    if len(has_zone) > 1 and not np.isnat(converted).any():
        raise ValueError(f"{name} mixes dates with a time zone and dates without one")
    return converted


def _numpy_scalar(value: Any) -> Any:
    """A date or a duration as a NumPy scalar. A date with a time zone is converted to UTC."""
    if hasattr(value, "to_numpy"):
        # The subclasses in pandas also have nanoseconds.
        return value.to_numpy()
    if isinstance(value, DURATIONS):
        return np.timedelta64(value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value)


def _in_utc(value: Any) -> NDArray[Any]:
    return np.asarray(value, getattr(value.dtype, "base", value.dtype))


def checked(value: Any, name: str) -> Times:
    """Checks a list of times and makes a private copy of it."""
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
        value = _numpy_scalar(value)
    if isinstance(value, np.timedelta64):
        if np.isnat(value):
            raise ValueError(f"{name} is NaT, which is not a duration")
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
    """Converts dates or durations to seconds: int64, or float64 if any has a fraction."""
    counts, _, unit = checked(values, name)
    ticks, per_second = unit or (1, 1)
    whole, rest = np.divmod(Array(counts).numpy() * ticks, per_second)
    return whole + rest / per_second if rest.any() else whole  # type: ignore[no-any-return]


def of_ticks(counts: NDArray[np.int64], per_second: int) -> NDArray[Any]:
    """Converts native times to `datetime64` if their unit is under a second, else keeps them."""
    units = [unit for unit, count in PER_SECOND.items() if count == per_second]
    return counts.view(f"datetime64[{units[0]}]") if units else counts
