"""The oracle's map and reduce of one stage, in memory."""

from __future__ import annotations

import copy
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from mr_app import Stage, Step
from mr_channel import NamedBytesIO
from mr_results import get_sort_key
from mr_values import UsageError, convert_value

Pair = tuple[Any, Any]


def decode_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def parse_record(input_format: str, name: str, content: Any) -> Any:
    if isinstance(content, str):
        raise UsageError(content)  # the reason why the record is invalid
    if input_format == "raw":
        return NamedBytesIO(name, content)
    if input_format == "csv":
        return {decode_text(column): decode_text(cell) for column, cell in content}
    if input_format == "lines":
        return decode_text(content)
    record = json.loads(decode_text(content))
    if not isinstance(record, dict):
        raise UsageError("the JSON value is not an object")
    return record


def check_key(key: Any) -> None:
    if isinstance(key, (list, dict)):
        raise TypeError(f"the app yielded a key that holds a {type(key).__name__}")
    for element in key if isinstance(key, tuple) else ():
        check_key(element)


def copy_item(item: Any, feeds_combiner: bool = False) -> Any:
    item = convert_value(item, feeds_combiner)
    if isinstance(item, tuple) and len(item) == 2:
        check_key(item[0])
    elif type(item) not in (str, bytes, dict, int):
        raise TypeError(f"the app yielded {item!r:.200}, expected a (key, value) tuple, a str or a dict")
    return item


def fold_values(step: Step, values: list[Any]) -> list[Any]:
    """Return what the reducer gets for values."""
    if step.combiner and values:
        return [convert_value(reduce(step.combiner, copy.deepcopy(values)))]
    return values


def list_values(pairs: list[Pair]) -> list[Any]:
    return [value for _, value in pairs]


def get_pair_sort_key(pair: Pair) -> tuple[Any, ...]:
    key, value = pair
    return get_sort_key(value, compares_types=False), get_sort_key(value), get_sort_key(key)


def is_approximately_equal(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(is_approximately_equal(a[key], b[key]) for key in a)
    if isinstance(a, (list, tuple)) and type(a) is type(b):
        return len(a) == len(b) and all(map(is_approximately_equal, a, b))
    return bool(a == b)


class StageRun:
    """read_records yields the file name, the ID and the object of each record of a step.
    set_location receives what is running, for the message of an error."""

    def __init__(
        self,
        stage: Stage,
        arguments: dict[str, object],
        read_records: Callable[[Step], Iterable[tuple[str, int, Any]]],
        set_location: Callable[[str], None],
    ) -> None:
        self.stage, self.read_records, self.set_location = stage, read_records, set_location
        self.counters: Counter[object] = Counter()
        self.arguments = {**arguments, "counters": self.counters}

    def iterate_items(self, step: Step) -> Iterator[Any]:
        for name, record_id, record in self.read_records(step):
            mapper = step.mapper.bind_generator({**self.arguments, "filename": name, "record_id": record_id})
            for item in mapper(record):
                yield copy_item(item, step.combiner is not None)

    def iterate_groups(self) -> Iterator[tuple[Any, list[list[Pair]]]]:
        """Yield each key, in order and as it first occurs, with its pairs from each step."""
        groups: dict[Any, list[list[Pair]]] = {}
        for index, step in enumerate(self.stage.steps):
            pairs = []
            for item in self.iterate_items(step):
                if not isinstance(item, tuple):
                    raise TypeError(f"the mapper yielded {item!r:.200}, expected a (key, value) tuple")
                pairs.append(item)
            for pair in sorted(pairs, key=get_pair_sort_key) if step.sort_values else pairs:
                groups.setdefault(get_sort_key(pair[0], compares_types=False), [[] for _ in self.stage.steps])[index].append(pair)
        for sort_key in sorted(groups):
            key = next(pairs[0][0] for pairs in groups[sort_key] if pairs)
            self.set_location(f"reducing key {key!r:.200}")
            yield key, groups[sort_key]

    def reduce_pairs(self, key: Any, inputs: list[list[Pair]]) -> list[Any]:
        if not self.stage.reducer and not self.stage.steps[0].combiner:
            return inputs[0]
        return self.reduce_values(key, *map(fold_values, self.stage.steps, map(list_values, inputs)))

    def reduce_values(self, key: Any, *inputs: list[Any]) -> list[Any]:
        if not self.stage.reducer:
            return [(key, value) for value in inputs[0]]
        return [copy_item(item) for item in self.stage.reducer.bind_generator(self.arguments)(key, *map(iter, inputs))]

    def compute_results(self, is_map_only: bool) -> list[tuple[Any, list[Any]]]:
        """Return each key with its results or, if is_map_only, None with all results."""
        if is_map_only:
            return [(None, list(self.iterate_items(self.stage.steps[0])))]
        return [(key, self.reduce_pairs(key, inputs)) for key, inputs in self.iterate_groups()]

    def find_combiner_mistake(self) -> list[str] | None:
        """Return the name of the stage, the repr of a key and of a few of its values, and two results that should be equal."""
        for key, inputs in self.iterate_groups():
            for step, all_values in zip(self.stage.steps, map(list_values, inputs)):
                for values in (all_values[:count] for count in sorted({2, 3, 4, 8, len(all_values)})):
                    if step.combiner and len(values) > 1 and (outcomes := self._compare_foldings(step, key, values)):
                        return [self.stage.name, repr(key), repr(values), *outcomes]
        return None

    def _compare_foldings(self, step: Step, key: Any, values: list[Any]) -> list[str] | None:
        def compute_result(values: list[Any]) -> list[Any]:
            return self.reduce_values(key, values) if len(self.stage.steps) == 1 else values

        try:
            expected = compute_result(fold_values(step, values))
        except Exception:  # the reducer may need values that this prefix lacks
            return None
        for count in sorted({1, (len(values) + 1) // 2}):
            try:
                folds = fold_values(step, values[:count]) + fold_values(step, values[count:])
                actual: Any = compute_result(fold_values(step, folds))
            except Exception as error:
                actual = error
            if not is_approximately_equal(expected, actual):
                return [f"combined in one map task: {expected!r}", f"with the first {count} in another task: {actual!r}"]
        # A reducer that expects the fold gives, for several values, what it gives for the first, the last or each.
        try:
            uncombined = compute_result(copy.deepcopy(values))
            separate = [compute_result([value]) for value in copy.deepcopy(values)]
        except Exception:
            return None
        alternatives = [expected, separate[0], separate[-1], [item for items in separate for item in items]]
        if not any(is_approximately_equal(uncombined, alternative) for alternative in alternatives):
            return [f"without the combiner: {uncombined!r}", f"with it, the reducer gets one value: {expected!r}"]
        return None
