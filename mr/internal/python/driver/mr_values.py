"""Converts what the app yields, counts and raises to what the engine takes."""

from __future__ import annotations

from collections import Counter

import mr_sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

SCALAR_TYPES = frozenset((str, int, float, bool, bytes, type(None)))


class UsageError(Exception):
    """A mistake in the app or its input for which a traceback is of no use."""


def convert_value(value: Any, feeds_combiner: bool = False) -> Any:
    """Return a copy of value that consists of the exact built-in types."""
    if type(value) in SCALAR_TYPES:
        return value
    if isinstance(value, tuple):
        return tuple([item if type(item) in SCALAR_TYPES else convert_value(item, feeds_combiner) for item in value])
    if isinstance(value, list):
        return [convert_value(item, feeds_combiner) for item in value]
    if feeds_combiner and isinstance(value, Counter):  # the update of a dict replaces counts instead of adding them
        raise TypeError(
            "the mapper yielded a Counter, which the combiner would get as a dict: yield ((key, element), count)"
            " for each of its items, or yield dict(counter)"
        )
    if isinstance(value, dict):  # the key ... is the engine's record marker
        return {key if key is ... else convert_value(key): convert_value(item, feeds_combiner) for key, item in value.items()}
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if any(base.__module__ == "numpy" for base in type(value).__mro__):
        # As a list, an array would be concatenated by +.
        if value.ndim > 0 or type(native := value.tolist()) is type(value):
            raise TypeError(f"the app yielded a NumPy {type(value).__name__}; convert it, as with tolist() or float()")
        return convert_value(native)
    try:
        return bytes(memoryview(value))
    except TypeError:
        raise TypeError(
            f"the app yielded a {type(value).__name__}, {value!r:.200}; expected str, bytes, int, float,"
            " bool, None, tuple, list or dict"
        ) from None


def convert_counters(counters: Mapping[object, Any]) -> dict[str, int]:
    for name, count in counters.items():
        if not isinstance(name, str) or not hasattr(count, "__index__") or abs(count) >= 2**63:
            raise UsageError(f"counters[{name!r}] is {count!r}, expected a str as the name and a 64-bit int")
    return {str(name): int(count) for name, count in counters.items()}


def describe_exception(error: BaseException) -> dict[str, object]:
    """Return the fields of python.Exception in Go. The traceback omits the driver's frames."""
    if isinstance(error, UsageError):
        return {"Summary": str(error)}
    with mr_sources.StandardImports():
        import traceback

        report = traceback.TracebackException.from_exception(error)
        link: traceback.TracebackException | None = report
        while link:
            link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith("<mr_")]
            link = link.__cause__ or link.__context__
        text = "".join(report.format()).rstrip()
    summary = type(error).__name__ + (f": {error}".splitlines()[0] if str(error) else "")
    return {
        "Summary": summary,
        "Traceback": "" if text == summary else text,
        "IsTransient": isinstance(error, (OSError, MemoryError, ImportError)),
    }
