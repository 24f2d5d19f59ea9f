"""Polars queries of the rows suite: polars_peer.py ENGINE QUERY INPUT OUTPUT.

Each query declares only the fields that the Go app of the same name declares.
"""

import sys
from typing import Literal

import polars as pl


def scan_csv(path: str, float_column: str) -> pl.LazyFrame:
    """Read float_column as Float64 and the other columns as String."""
    return pl.scan_csv(
        path, infer_schema=False, schema_overrides={float_column: pl.Float64}
    )


def get_field(struct_name: str, field_name: str) -> pl.Expr:
    return pl.col(struct_name).struct.field(field_name)


def sum_purchases(path: str) -> pl.LazyFrame:
    schema = pl.Schema(
        {
            "type": pl.String(),
            "user": pl.Struct({"country": pl.String}),
            "order": pl.Struct({"amount": pl.Float64}),
        }
    )
    return (
        pl.scan_ndjson(path, schema=schema)
        .filter(pl.col("type") == "purchase")
        .group_by(get_field("user", "country"))
        .agg(get_field("order", "amount").sum())
    )


def sum_amounts(path: str) -> pl.LazyFrame:
    return scan_csv(path, "amount").group_by("category").agg(pl.sum("amount"))


def summarize_stations(path: str) -> pl.LazyFrame:
    column = pl.col("temperature")
    return (
        scan_csv(path, "temperature")
        .group_by("station")
        .agg(min=column.min(), mean=column.mean(), max=column.max())
    )


def sum_text_bytes(path: str) -> pl.LazyFrame:
    return (
        pl.scan_ndjson(path, schema={"source": pl.String, "text": pl.String})
        .group_by("source")
        .agg(pl.col("text").str.len_bytes().sum())
    )


def sum_all_fields(path: str) -> pl.LazyFrame:
    string, integer = pl.String(), pl.Int64()
    schema = pl.Schema(
        {
            "id": integer,
            "time": string,
            "type": string,
            "trace": string,
            "agent": string,
            "tags": pl.List(string),
            "user": pl.Struct({"id": integer, "name": string, "country": string}),
            "request": pl.Struct(
                {"method": string, "path": string, "status": integer, "bytes": integer}
            ),
            "order": pl.Struct({"amount": pl.Float64, "currency": string}),
        }
    )
    strings = [
        *map(pl.col, ["time", "type", "trace", "agent"]),
        get_field("user", "name"),
        get_field("request", "method"),
        get_field("request", "path"),
        get_field("order", "currency"),
        pl.col("tags").list.join(""),
    ]
    numbers = [
        pl.col("id"),
        get_field("user", "id"),
        get_field("request", "status"),
        get_field("request", "bytes"),
        get_field("order", "amount"),
    ]
    checksum = pl.sum_horizontal(*numbers, *(s.str.len_bytes() for s in strings))
    return (
        pl.scan_ndjson(path, schema=schema)
        .select(get_field("user", "country"), checksum=checksum)
        .group_by("country")
        .sum()
    )


ENGINES: dict[str, Literal["streaming", "in-memory"]] = {
    "streaming": "streaming",
    "in-memory": "in-memory",
}
QUERIES = {
    "purchases": sum_purchases,
    "amounts": sum_amounts,
    "stations": summarize_stations,
    "textbytes": sum_text_bytes,
    "allfields": sum_all_fields,
}

if __name__ == "__main__":
    engine, query_name, input_path, output_path = sys.argv[1:]
    QUERIES[query_name](input_path).sink_csv(output_path, engine=ENGINES[engine])
