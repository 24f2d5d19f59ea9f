"""Runs the functions of a Python app without mrrun: peer.py pool|dask APP INPUT_DIRECTORY OUTPUT."""

import csv
import json
import multiprocessing
import os
import runpy
import sys
from collections.abc import Iterable, Iterator
from typing import Any

ENGINE, APP_PATH, INPUT_DIRECTORY, OUTPUT_PATH = sys.argv[1:]
APP = runpy.run_path(APP_PATH)
CORE_COUNT = os.cpu_count() or 1


def map_files(paths: Iterable[str]) -> Iterator[Any]:
    mapper = APP["mapper"]
    for path in paths:
        with open(path, encoding="utf-8", newline="") as file:
            records: Iterable[Any] = file
            if APP.get("FORMAT") == "csv":
                records = csv.DictReader(file)
            elif APP.get("FORMAT") == "jsonl":
                records = map(json.loads, file)
            for record in records:
                yield from mapper(record)


def fold_pairs(totals: dict[Any, Any], pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    combiner = APP["combiner"]
    for key, value in pairs:
        totals[key] = combiner(totals[key], value) if key in totals else value
    return totals


def fold_files(paths: list[str]) -> dict[Any, Any]:
    return fold_pairs({}, map_files(paths))


def filter_files(paths: list[str]) -> str:
    encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
    return "".join([encode(record) + "\n" for record in map_files(paths)])


def format_totals(totals: Iterable[tuple[Any, Any]]) -> Iterator[str]:
    for key, value in totals:
        yield f"{' '.join(key) if isinstance(key, tuple) else key} {value}\n"


def run_pool(chunks: list[list[str]]) -> Iterable[str]:
    with multiprocessing.get_context("fork").Pool(CORE_COUNT) as pool:
        if "combiner" not in APP:
            return pool.map(filter_files, chunks)
        totals: dict[Any, Any] = {}
        for partial_totals in pool.imap_unordered(fold_files, chunks):
            totals = fold_pairs(totals, partial_totals.items()) if totals else partial_totals
        return format_totals(totals.items())


def run_dask(chunks: list[list[str]]) -> Iterable[str]:
    import dask.bag  # type: ignore[import-not-found, unused-ignore]

    dask.config.set(chunksize=1)  # by default one process gets 6 partitions at a time
    bag: Any = dask.bag
    if "combiner" not in APP:
        return list(bag.from_sequence(chunks, partition_size=1).map(filter_files))
    combiner = APP["combiner"]
    pairs = bag.from_sequence([path for chunk in chunks for path in chunk], npartitions=len(chunks)).map_partitions(map_files)
    totals = pairs.foldby(0, lambda total, pair: combiner(total, pair[1]), 0, lambda a, b: combiner(a, b), 0)
    return format_totals(totals.compute())


def main() -> None:
    paths = sorted(entry.path for entry in os.scandir(INPUT_DIRECTORY))
    chunks = [paths[index::CORE_COUNT] for index in range(CORE_COUNT)]  # the fewest results to merge
    with open(OUTPUT_PATH, "w", encoding="utf-8") as output:
        output.writelines({"pool": run_pool, "dask": run_dask}[ENGINE](chunks))


if __name__ == "__main__":
    main()
