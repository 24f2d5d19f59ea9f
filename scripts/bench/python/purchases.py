"""Keeps the JSON events that are large purchases."""

from collections.abc import Iterator
from typing import Any

FORMAT = "jsonl"


def mapper(event: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if event["type"] == "purchase" and event["order"]["amount"] >= 600:
        yield event
