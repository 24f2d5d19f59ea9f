"""The oracle's order of values, and its output formats."""

from __future__ import annotations

import json
import math
import re
import sys
from typing import Any

TYPE_ORDER = [type(None), int, bytes, dict, list, str, tuple]
FORMULA_START = re.compile(r'((?:\A|[;\t\r\n])[\x00- "]*)(?=[=+\-@\uff1d\uff0b\uff0d\uff20])')


def get_sort_key(value: Any, compares_types: bool = True) -> tuple[Any, ...]:
    """Return a hashable key that orders all values. Unless compares_types, 1, 1.0 and True are equal, as in Python."""
    if isinstance(value, float) and math.isnan(value):
        return (1, math.inf, 3)
    if isinstance(value, (int, float)):
        sign = math.copysign(1, value) if isinstance(value, float) else 0
        return (1, value, [int, bool, float].index(type(value)), sign) if compares_types else (1, value)
    rank = TYPE_ORDER.index(type(value))
    if isinstance(value, dict):
        value = [part for item in value.items() for part in item]
    return (rank, tuple(get_sort_key(item, compares_types) for item in value) if isinstance(value, (list, tuple)) else value)


def list_columns(result: Any) -> list[tuple[Any, Any]]:
    if isinstance(result, dict):
        return list(result.items())
    if not isinstance(result, tuple):
        return [("result", result)]
    columns = []
    for name, part in zip(("key", "value"), result):
        if isinstance(part, tuple):
            columns += [(f"{name}_{number}", element) for number, element in enumerate(part, 1)]
        else:
            columns.append((name, part))
    return columns


def format_json(value: Any, is_strict: bool) -> str:
    def decode_bytes(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode("utf-8", "strict" if is_strict else "surrogateescape")
        if isinstance(value, dict):
            return {decode_bytes(key): decode_bytes(item) for key, item in value.items()}
        return list(map(decode_bytes, value)) if isinstance(value, (list, tuple)) else value

    text = json.dumps(decode_bytes(value), ensure_ascii=False, allow_nan=not is_strict, separators=(",", ":"))
    surrogates = "[\ud800-\udfff]" if is_strict else "[\ud800-\udc7f\udd00-\udfff]"
    return re.sub(surrogates, lambda match: f"\\u{ord(match[0]):04x}", text)


def format_cell(value: Any, output_format: str) -> str:
    if value is None and output_format != "text":
        return ""
    if isinstance(value, (list, tuple, dict)):
        text = format_json(value, is_strict=False)
    elif isinstance(value, bytes):
        text = value.decode("utf-8", "surrogateescape")
    elif isinstance(value, str) or value == -math.inf:
        text = str(value)
    else:
        return str(value)
    if output_format == "excel":
        text = FORMULA_START.sub(r"\1'", text)
    elif output_format == "text" or not re.search(r'[,;\t|"\r\n]|\A[ #]|\A\Z| \Z', text):
        return text
    return '"' + text.replace('"', '""') + '"'


def format_row(cells: list[Any], output_format: str) -> str:
    line = {"text": " ", "tsv": "\t"}.get(output_format, ",").join(format_cell(cell, output_format) for cell in cells)
    if output_format == "text":
        return line + "\n"
    return (line or '""') + ("\r\n" if output_format == "excel" else "\n")


def format_line(result: Any, output_format: str) -> str:
    columns = list_columns(result)
    if output_format == "jsonl" or (output_format == "text" and isinstance(result, dict)):
        return format_json(dict(columns), is_strict=output_format == "jsonl") + "\n"
    if output_format == "text" and isinstance(result, tuple) and result[1] is None:
        columns.pop()
    return format_row([cell for _, cell in columns], output_format)


def get_rank(result: Any) -> tuple[Any, ...]:
    numbers = [cell for _, cell in list_columns(result) if type(cell) in (int, float)]
    has_number = bool(numbers) and numbers[-1] == numbers[-1]  # NaN ranks last
    return (not has_number, -numbers[-1] if has_number else 0, get_sort_key(result))


def format_file(results: list[Any], output_format: str, top_count: int) -> bytes:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    lines = []
    if results and output_format not in ("text", "jsonl"):
        headers = sorted({format_row([name for name, _ in list_columns(result)], output_format) for result in results})
        if len(headers) > 1:
            raise ValueError(f"the results have different columns: {headers[0]!r} and {headers[1]!r}")
        lines.append(("\ufeff" if output_format == "excel" else "") + headers[0])
    if top_count:
        results = sorted(results, key=get_rank)[:top_count]
    lines += [format_line(result, output_format) for result in results]
    return "".join(lines).encode("utf-8", "surrogateescape")
