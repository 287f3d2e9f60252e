"""Checks of single values, so that an error names its argument."""

import functools
import numbers
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeVar, cast

import numpy as np

from . import _native

T = TypeVar("T")
Init = TypeVar("Init", bound=Callable[..., None])


def integer(value: Any, name: str, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number <= most:
        limit = f"least {least}" if number < least else f"most {most}"
        raise ValueError(f"{name} is {number}, but must be at {limit}")
    return number


def word(value: Any, name: str) -> int:
    """A random seed, or a number that goes into one."""
    return integer(value, name, most=2**64 - 1)


def fanout(value: Any, name: str) -> int:
    return integer(value, name, least=-1)


def real(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def instance(value: Any, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def optional(value: Any, kind: type[T], name: str) -> T | None:
    return None if value is None else instance(value, kind, name)


def choice(value: Any, name: str, *choices: str) -> str:
    if instance(value, str, name) not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return str(value)


def path(value: Any) -> str:
    name = os.fsdecode(value)
    if "\0" in name:
        raise ValueError(f"the path {name!r} has a null character in it")
    return os.path.expanduser(name)


def callback(value: Any, name: str) -> Any:
    if value is not None and not callable(value):
        raise TypeError(f"{name} must be callable, not {type(value).__name__}")
    return value


def is_list(value: Any) -> bool:
    """Whether `value` has items in an order."""
    unordered = isinstance(value, str | bytes | Mapping | Set)
    return isinstance(value, Iterable) and not unordered and getattr(value, "ndim", 1) != 0


def items(value: Any, name: str, count: int | None = None) -> list[Any]:
    if not is_list(value):
        raise TypeError(f"{name} must be a sequence, not {type(value).__name__}")
    found = list(value)
    if count not in (None, len(found)):
        raise ValueError(f"{name} has {len(found)} items, but must have {count}")
    return found


def integers(values: Any, name: str, count: int | None = None, least: int = 0) -> list[int]:
    found = enumerate(items(values, name, count))
    return [integer(value, f"{name}[{at}]", least) for at, value in found]


def named(found: Mapping[str, T], name: Any, kind: str) -> T:
    """The `kind` of thing with this name, or without a name the only one."""
    if optional(name, str, f"the name of a {kind}") in found:
        return found[name]
    return list(found.values())[_native.number_of(kind, list(found), name)]


def some(names: list[Any]) -> str:
    return f"{names[:10]}{' and more' if len(names) > 10 else ''}"


def only(parts: Sequence[T], kinds: str, instead: str) -> T:
    if len(parts) != 1:
        raise ValueError(f"there are {len(parts)} {kinds}: {instead}")
    return parts[0]


def not_for_users(instead: str, *kinds: type) -> Callable[[Init], Init]:
    """Makes a constructor say what to call `instead`, unless its arguments are of these `kinds`."""

    def guard(init: Init) -> Init:
        @functools.wraps(init)
        def guarded(self: object, *args: Any, **kwargs: Any) -> None:
            if kwargs or len(args) != len(kinds) or not all(map(isinstance, args, kinds)):
                raise TypeError(f"{type(self).__name__} is not called directly: use {instead}")
            init(self, *args)

        return cast(Init, guarded)

    return guard
