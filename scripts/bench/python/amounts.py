"""Sums the amounts of CSV orders by category."""

import operator
from collections.abc import Iterator

FORMAT = "csv"


def mapper(order: dict[str, str]) -> Iterator[tuple[str, int]]:
    yield order["category"], round(float(order["amount"]) * 100)


combiner = operator.add
