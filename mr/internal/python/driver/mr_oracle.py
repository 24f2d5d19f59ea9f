"""Runs a whole job in memory, in the plainest way. It is the reference for the engine."""

from __future__ import annotations

import copy
import io
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mr_app import App, Stage, Step, is_job_input
from mr_channel import BATCH, FAILURE, ITEMS, Channel
from mr_functions import Files, Outputs
from mr_job import Job
from mr_plainstage import StageRun, copy_item, parse_record
from mr_results import format_file
from mr_values import UsageError, convert_counters, describe_exception

# The argument of a READ frame, if it is not the index of a step whose records are needed.
READ_STDIN_LINE = -1
READ_PARTITIONS = -2  # of the keys in the previous BATCH frame


class RelayedInput(io.TextIOBase):
    """The engine's standard input. This process is in the background, so it cannot read a terminal."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return str(self._channel.request_data(READ_STDIN_LINE))


class JobRun:
    def __init__(self, app: App, channel: Channel, params: dict[str, str], paths: list[str]) -> None:
        self.app, self.channel, self.params, self.paths = app, channel, dict(params), paths
        self.stage_prefix, self.location = "", "setting up the app"  # for the message of an error
        self.named_results: dict[bytes, list[Any]] = {}
        self.datasets: dict[str, list[Any]] = {}
        self.results: list[Any] | None = None  # of the latest stage
        self.latest_counters: dict[str, dict[str, int]] = {}  # by stage
        self.total_counters: Counter[str] = Counter()
        self.uncounted_stages: list[Stage] = []  # that have run since the driver last waited for a counter
        self.checks_combiners = False
        self.combiner_mistake: list[str] | None = None

    def _set_location(self, location: str) -> None:
        self.location = self.stage_prefix + location

    def _read_dataset(self, name: str) -> list[Any]:
        if name not in self.datasets:
            raise UsageError(f"it reads the dataset {name}, which is not written yet or is deleted")
        return [copy.deepcopy(record) for record in self.datasets[name]]

    def _read_records(self, step: Step) -> Iterator[tuple[str, int, Any]]:
        if not is_job_input(step.source):
            for record in self._read_dataset(step.source):
                self._set_location(f"mapping the dataset {step.source}, {record!r:.200}")
                yield step.source, 0, record
            return
        selection = step.stage.only_dataset or step.stage.except_dataset
        listed_ids = set(self._read_dataset(selection) if selection else ())
        input_format, records = self.channel.request_data(self.app.steps.index(step))
        for name, location, record_id, content in records:
            if (record_id in listed_ids) == bool(step.stage.only_dataset):
                self._set_location(location)
                yield name, record_id, parse_record(input_format, name, content)

    def _start_stage(self, stage: Stage) -> StageRun:
        self.stage_prefix = stage.name and f"stage {stage.name}: "
        self._set_location("loading side inputs")
        arguments: dict[str, object] = {
            "params": dict(self.params),
            "files": Files(self.paths),
            "outputs": Outputs(lambda name, item: self.named_results.setdefault(name, []).append(copy_item(item))),
            "side_inputs": {name: load(self._read_dataset(name)) for name, load in stage.side_input_loaders.items()},
        }
        return StageRun(stage, arguments, self._read_records, self._set_location)

    def _run_stage(self, stage: Stage, is_map_only: bool = False) -> None:
        if self.checks_combiners and not self.combiner_mistake and any(step.combiner for step in stage.steps):
            self.combiner_mistake = self._start_stage(stage).find_combiner_mistake()
        run = self._start_stage(stage)
        groups = run.compute_results(is_map_only or not stage.has_reduce)
        self.results = [result for _, results in groups for result in results]
        if stage.name and not stage.total_order:  # a dataset is in the order of the engine's partitions
            self.channel.send_value(BATCH, [(key, None) for key, _ in groups])
            partitions = self.channel.request_data(READ_PARTITIONS)
            groups = [groups[index] for index in sorted(range(len(groups)), key=partitions.__getitem__)]
        self.datasets[stage.output] = [result for _, results in groups for result in results]
        self.latest_counters[stage.name] = convert_counters(run.counters)
        self.total_counters.update(self.latest_counters[stage.name])
        self.uncounted_stages.append(stage)
        self.location = "the app's driver"

    def _call_driver(self, method: str, name: str, value: str) -> int:
        if method == "SetParam":
            self.params[name] = value
        elif method == "Log":
            print(name, file=sys.stderr)
        elif method == "DeleteDataset":
            self.datasets.pop(name, None)
        elif not (stage := next((stage for stage in self.app.stages if stage.name == name), None)):
            raise UsageError(f"the app has no stage {name!r}")
        elif method == "RunStage":
            self._run_stage(stage)
        elif name not in self.latest_counters:
            raise UsageError(f"it reads the counter {value!r} of stage {name}, which has not run")
        else:
            if stage in self.uncounted_stages:  # the engine has then stored the latest results as a dataset
                self.results = self.datasets.get(self.uncounted_stages[-1].output, self.results)
                self.uncounted_stages.clear()
            return self.latest_counters[name].get(value, 0)
        return 0

    def _run_stages(self, is_map_only: bool) -> None:
        self.location = "the app's driver"
        if self.app.driver:
            self.app.driver.function(Job(self.params, self._call_driver))
        else:
            for stage in self.app.stages:
                self._run_stage(stage, is_map_only)

    def write_results(self, is_map_only: bool, output_format: str, top_count: int) -> object:
        """Send the result file, and the name and content of each named output. Return the counters."""
        self._run_stages(is_map_only)
        if self.results is None:
            raise UsageError("it ran no stage")
        self.location = "writing the results"
        files = [format_file(self.results, output_format, top_count)]
        for name, results in self.named_results.items():
            files += name, format_file(results, output_format, 0)
        self.channel.send_value(ITEMS, files)
        return dict(self.total_counters)

    def find_combiner_mistake(self) -> object:
        self.checks_combiners = True
        self._run_stages(is_map_only=False)
        return self.combiner_mistake


def run_job(app: App, channel: Channel, params: dict[str, str], paths: list[str], method: str, *arguments: object) -> object:
    """Call a method of JobRun, with a debugger available to the app."""
    job = JobRun(app, channel, params, paths)
    saved = sys.stdin, sys.breakpointhook
    sys.stdin, sys.breakpointhook = RelayedInput(channel), sys.__breakpointhook__
    try:
        app.run_setups(params, paths)
        return getattr(job, method)(*arguments)
    except BaseException as error:
        channel.send_value(FAILURE, {**describe_exception(error), "Location": job.location})
        return None
    finally:
        sys.stdin, sys.breakpointhook = saved
        sys.stdout.flush()
