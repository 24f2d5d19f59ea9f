"""Counts pairs of adjacent words: mrrun -out - -top 10 wordpairs.py books/"""

import operator
from collections.abc import Iterator


def mapper(line: str) -> Iterator[tuple[tuple[str, str], int]]:
    words = line.lower().split()
    for pair in zip(words, words[1:]):  # noqa: RUF007 (pairwise needs Python 3.10)
        yield pair, 1


combiner = operator.add
