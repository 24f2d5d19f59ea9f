"""Peers of the stages suite: dedup_peer.py polars|datasketch INPUT OUTPUT."""

import importlib
import json
import multiprocessing
import re
import sys
from pathlib import Path

BAND_COUNT = 14
ROW_COUNT = 8
SHINGLE_LENGTH = 5


def remove_exact_duplicates(input_path: Path, output_path: Path) -> None:
    import polars as pl

    schema = pl.Schema({"id": pl.Int64(), "text": pl.String()})
    documents = pl.scan_ndjson(input_path, schema=schema)
    documents.unique("text", keep="first").sink_ndjson(output_path)


def list_shingles(line: bytes) -> list[bytes]:
    words = re.findall(r"\w+", json.loads(line)["text"].lower())
    starts = range(max(1, len(words) - SHINGLE_LENGTH + 1))
    return [" ".join(words[i : i + SHINGLE_LENGTH]).encode() for i in starts]


def compute_bands(lines: list[bytes]) -> list[list[bytes]]:
    """Return the MinHash bands of each document."""
    minhash_class = importlib.import_module("datasketch").MinHash
    minhashes = minhash_class.generator(
        map(list_shingles, lines), num_perm=BAND_COUNT * ROW_COUNT
    )
    return [
        [band.tobytes() for band in minhash.hashvalues.reshape(BAND_COUNT, ROW_COUNT)]
        for minhash in minhashes
    ]


def find_root(parents: list[int], index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


def remove_near_duplicates(input_path: Path, output_path: Path) -> None:
    """Keep the first document of each component, with a process for each core."""
    importlib.import_module("datasketch")  # once, before the fork
    lines = input_path.read_bytes().splitlines(keepends=True)
    batches = [lines[start : start + 200] for start in range(0, len(lines), 200)]
    with multiprocessing.get_context("fork").Pool() as pool:
        signatures = [s for batch in pool.imap(compute_bands, batches) for s in batch]
    parents = list(range(len(lines)))
    first_indexes: dict[tuple[int, bytes], int] = {}
    for index, bands in enumerate(signatures):
        for key in enumerate(bands):
            other = first_indexes.setdefault(key, index)
            roots = find_root(parents, index), find_root(parents, other)
            parents[max(roots)] = min(roots)
    output_path.write_bytes(
        b"".join(line for index, line in enumerate(lines) if parents[index] == index)
    )


if __name__ == "__main__":
    peers = {"polars": remove_exact_duplicates, "datasketch": remove_near_duplicates}
    peers[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
