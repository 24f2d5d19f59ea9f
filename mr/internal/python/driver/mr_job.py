"""The argument of the app's driver."""

from __future__ import annotations

from mr_app import get_dataset_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def get_stage_name(stage: type | str) -> str:
    return stage.__name__ if isinstance(stage, type) else str(stage)


class Job:
    """Runs stages through call_driver, which takes the name of a method of app.Driver in Go and its arguments."""

    def __init__(self, params: dict[str, str], call_driver: Callable[[str, str, str], Any]) -> None:
        self.params = dict(params)  # a change applies to the later calls of run
        self._sent_params = dict(params)
        self._call_driver = call_driver

    def run(self, stage: type | str) -> None:
        for name in sorted(self.params.keys() | self._sent_params.keys()):
            value = self.params.get(name, "")
            if not isinstance(value, str):
                raise TypeError(f"job.params[{name!r}] is {value!r}, expected a str")
            if value != self._sent_params.get(name):
                self._call_driver("SetParam", name, value)
                self._sent_params[name] = value
        self._call_driver("RunStage", get_stage_name(stage), "")

    def get_counter(self, stage: type | str, name: str) -> int:
        return int(self._call_driver("GetCounter", get_stage_name(stage), str(name)))

    def delete_dataset(self, dataset: type | str) -> None:
        self._call_driver("DeleteDataset", get_dataset_name(dataset), "")

    def log(self, message: object) -> None:
        self._call_driver("Log", str(message), "")
