"""Polars queries of the peers suite: polars_text_peer.py ENGINE QUERY.

The input is the directory in, and the results go to out/rows.
"""

import sys

import polars as pl
from polars_peer import ENGINES


def scan_lines() -> pl.LazyFrame:
    return pl.scan_csv(
        "in/*",
        has_header=False,
        separator="\x01",
        quote_char=None,
        schema={"line": pl.String},
        truncate_ragged_lines=True,
    )


def count_values(lists: pl.Expr) -> pl.LazyFrame:
    values = scan_lines().select(value=lists).explode("value").drop_nulls()
    return values.group_by("value").len().sort("value")


def count_words() -> pl.LazyFrame:
    return count_values(pl.col("line").str.extract_all(r"[\pL\pM]+"))


def count_word_pairs() -> pl.LazyFrame:
    word = pl.element()
    words = pl.col("line").str.extract_all("[^ ]+")
    return count_values(words.list.eval(word + " " + word.shift(-1)))


def sum_response_sizes() -> pl.LazyFrame:
    names = ["client", "ident", "user", "time", "zone", "request", "status"]
    schema = pl.Schema({**{name: pl.String() for name in names}, "size": pl.Int64()})
    requests = pl.scan_csv("in/*", has_header=False, separator=" ", schema=schema)
    return requests.group_by("client").agg(pl.sum("size")).sort("client")


def sort_lines() -> pl.LazyFrame:
    return scan_lines().sort("line")


def join_tables() -> pl.LazyFrame:
    left, right = (
        pl.scan_csv(
            f"in/{name}",
            has_header=False,
            separator="\t",
            quote_char=None,
            schema={"key": pl.String, name: pl.String},
        )
        for name in ["left", "right"]
    )
    joined = right.join(left, on="key")
    return joined.select(pl.concat_str("key", "left", "right", separator="\t"))


QUERIES = {
    "wc": count_words,
    "wordpairs": count_word_pairs,
    "logstats": sum_response_sizes,
    "sort": sort_lines,
    "join": join_tables,
}

if __name__ == "__main__":
    engine, query_name = sys.argv[1:]
    QUERIES[query_name]().sink_csv(
        "out/rows",
        include_header=False,
        separator=" ",
        quote_style="never",
        engine=ENGINES[engine],
    )
