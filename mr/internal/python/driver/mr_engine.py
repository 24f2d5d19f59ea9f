"""Serves the engine's requests: maps, combines and reduces batches of records."""

from __future__ import annotations

import faulthandler
import gc
import io
import marshal
import sys
from collections import Counter
from functools import reduce
from itertools import chain, islice, repeat, starmap
from operator import length_hint

import mr_app
import mr_sources
import mr_values
from mr_channel import BATCH, DONE, FAILURE, ITEMS, NAMED_ITEMS, REPEAT, Channel, NamedBytesIO, RemoteFile
from mr_functions import Files, Outputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import ModuleType
    from typing import Any, BinaryIO, NoReturn

# Version 2 is faster for one item. Version 4 writes a repeated object only once.
ITEM_VERSION, BATCH_VERSION = 2, 4
BATCH_ITEM_COUNT = 512
FRAME_SIZE = 1 << 16


def fold_values(step: mr_app.Step, values: Iterable[Any]) -> Iterator[Any]:
    """Return what the reducer gets for values, which the engine could not combine."""
    remaining = iter(values)
    if step.combiner and step.combiner_name == mr_app.CUSTOM_COMBINER:
        return iter([reduce(step.combiner, remaining, first) for first in remaining])
    return remaining


class DriverStopped(BaseException):
    """The driver needs a counter of a stage that has not run. It will be called again."""


def reject_breakpoint(*_arguments: object, **_keywords: object) -> NoReturn:
    raise RuntimeError("a worker has no terminal: run the app with mrsequential to use breakpoint()")


class Server:
    """Each method named in a request is a handler. Its result goes into the DONE frame."""

    def __init__(self, channel: Channel, import_driver_module: Callable[[str], ModuleType]) -> None:
        self.channel = channel
        self.import_driver_module = import_driver_module
        self.dump_item: Callable[[Any, int], bytes] = marshal.dumps
        self.feeds_combiner = False
        self.records: Iterator[Any] = iter(())  # an element for each record or group that is yet to be started
        self.end_index = 0  # in the request, after the last element of records
        self.batch: list[Any] = []  # items that are not serialized yet
        self.items: list[bytes | None] = []  # serialized items; None ends a record
        self.items_size = 0
        self.named_items: list[bytes] = []  # the name of an output, then its serialized item
        self.named_items_size = 0
        self.side_inputs: dict[tuple[str, str], tuple[int, object]] = {}  # version and value, by stage and dataset

    def serve_requests(self) -> None:
        self.channel.start_progress_reports(lambda: (self._get_record_index(), self.records, len(self.batch), len(self.items)))
        while request := self.channel.receive_message():
            result = None
            try:
                result = getattr(self, request[0])(*request[1:])
            except BaseException as error:
                self._report_exception(error, -1)
            del request  # frees the records before the next ones are loaded
            self.records, self.end_index = iter(()), 0
            self.channel.send_value(DONE, result)

    def _get_record_index(self) -> int:
        """Return the index, in its request, of the record or group that was started last."""
        return self.end_index - length_hint(self.records) - 1

    def _report_exception(self, error: BaseException, index: int) -> None:
        self.channel.send_value(FAILURE, {**mr_values.describe_exception(error), "Index": index})

    def _dump_converted(self, item: object, version: int) -> bytes:
        return marshal.dumps(mr_values.convert_value(item, self.feeds_combiner), version)

    def _handle_import(self, name: str) -> None:
        if name == "numpy":  # marshal would write its numbers as bytes
            self.dump_item = self._dump_converted

    def load_app(self, path: str) -> object:
        self.app = mr_app.App(path, self._handle_import)
        if "numpy" in sys.modules:
            self._handle_import("numpy")
        return self.app.describe()

    def run_oracle(self, *arguments: object) -> object:
        with mr_sources.StandardImports():
            modules = [self.import_driver_module(name) for name in ("mr_job", "mr_results", "mr_plainstage", "mr_oracle")]
        return modules[-1].run_job(self.app, self.channel, *arguments)

    def run_driver(self, params: dict[str, str], paths: list[str]) -> None:
        def call_driver(*arguments: str) -> object:
            reply = self.channel.request_data(*arguments)
            if reply is False:
                raise DriverStopped
            return reply

        assert self.app.driver
        self.app.run_setups(params, paths)
        try:
            self.app.driver.function(self.import_driver_module("mr_job").Job(params, call_driver))
        except DriverStopped:
            return

    def start_attempt(
        self, step_index: int, job_params: dict[str, str], paths: list[str], params: dict[str, str], versions: dict[str, int]
    ) -> None:
        """Prepare for the requests of an attempt. versions identifies the content of each side input."""
        if self.app.run_setups(job_params, paths):
            gc.freeze()  # collections need not traverse modules and models
        self.step = self.app.steps[step_index]
        side_inputs = {}
        for name, version in versions.items():
            key = self.step.stage.name, name
            if self.side_inputs.get(key, (0, None))[0] != version:
                self.side_inputs[key] = version, self.step.stage.side_input_loaders[name](self.channel.request_data(name))
            side_inputs[name] = self.side_inputs[key][1]
        self.arguments: dict[str, Any] = {
            "params": params,
            "files": Files(paths),
            "counters": Counter(),
            "outputs": Outputs(self._write_named_item),
            "side_inputs": side_inputs,
        }

    def _write_named_item(self, name: bytes, item: object) -> None:
        data = marshal.dumps(mr_values.convert_value(item), ITEM_VERSION)
        self.named_items += name, data
        self.named_items_size += len(data)
        if self.named_items_size > FRAME_SIZE:
            self._flush_named_items()

    def _flush_named_items(self) -> None:
        if self.named_items:
            self.channel.send_value(NAMED_ITEMS, self.named_items)
            self.named_items, self.named_items_size = [], 0

    def finish_attempt(self) -> object:
        self._flush_named_items()
        for stream in sys.stdout, sys.stderr:
            stream.flush()
        return mr_values.convert_counters(self.arguments["counters"])

    def _split_records(self, input_format: str, name: str, content: Any) -> list[Any]:
        if input_format == "raw":
            if isinstance(content, bytes):
                return [NamedBytesIO(name, content)]
            return [io.BufferedReader(RemoteFile(self.channel, name, content), 1 << 18)]
        if not isinstance(content, bytes):
            return content  # type: ignore[no-any-return]
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n")
        lines: list[str] = content.decode("utf-8", "surrogateescape").split("\n")
        lines.pop()
        return lines

    def _bind_mapper(self, name: str, record_ids: Iterator[int]) -> Callable[[Any], Iterable[Any]]:
        mapper = self.step.mapper.bind_generator({**self.arguments, "filename": name})
        if self.step.takes_record_id:
            return lambda record: mapper(record, record_id=next(record_ids))
        return mapper

    def map_records(self, input_format: str, segments: list[tuple[str, Any]], ids: list[int], allows_batches: bool) -> None:
        """Map each segment, the name of a file and some of its content. If the mapper takes
        record_id, ids has one for each record."""
        write_results = self._write_batches if allows_batches else self._write_items
        takes_filename = "filename" in self.step.mapper.argument_names
        self.feeds_combiner = self.step.combiner is not None
        record_ids = iter(ids)
        mapper = self._bind_mapper("", record_ids)
        for name, content in segments:
            if takes_filename:
                mapper = self._bind_mapper(name, record_ids)
            records = self._split_records(input_format, name, content)
            remote_file = records[0] if isinstance(content, int) else None
            self.records, self.end_index = repeat((), len(records)), self.end_index + len(records)
            if allows_batches:  # each record is freed after its call, so marshal need not track what the app took from it
                records.reverse()
                remaining: Iterator[Any] = starmap(records.pop, self.records)
            else:
                remaining = self.records = iter(records)
            while length_hint(self.records):
                try:
                    write_results(map(mapper, remaining))
                except BaseException as error:
                    self._flush_output()
                    self._report_exception(error, self._get_record_index())
                    if not allows_batches:
                        self.items.append(None)
            if remote_file:
                remote_file.close()
        self._flush_output()

    def _write_batches(self, results: Iterator[Iterable[Any]]) -> None:
        """Serialize many items at a time, which runs no Python code for each. That is incorrect
        if the app modifies an item after yielding it; the engine then repeats the task."""
        items, batch = chain.from_iterable(results), self.batch
        while True:
            batch.extend(islice(items, BATCH_ITEM_COUNT - len(batch)))
            if len(batch) < BATCH_ITEM_COUNT:
                return
            self._flush_output()

    def _write_items(self, results: Iterator[Iterable[Any]]) -> None:
        """Serialize each item when it is yielded."""
        append_item, size = self.items.append, self.items_size
        for items in results:
            for item in items:
                try:
                    data: bytes | None = self.dump_item(item, ITEM_VERSION)
                except ValueError:  # a subclass, such as a namedtuple
                    data = None
                if data is None:
                    data = self._dump_converted(item, ITEM_VERSION)
                append_item(data)
                size += len(data)
                if size > FRAME_SIZE:
                    self._flush_output()
                    size = 0
            append_item(None)
        self.items_size = size

    def _flush_output(self) -> None:
        if self.items:
            self.channel.send_value(ITEMS, self.items)
            self.items.clear()
            self.items_size = 0
        if self.batch:
            try:
                self.channel.send_frame(BATCH, marshal.dumps(self.batch, BATCH_VERSION))
            except ValueError:
                self.channel.send_frame(REPEAT)
            self.batch.clear()

    def _read_values(self, input_index: int) -> Iterator[Any]:
        groups = self.records

        def read_list() -> Any:
            if self.records is not groups:
                raise RuntimeError("the app read the values of a key after its reducer had returned")
            return self.channel.request_data(input_index)

        return chain.from_iterable(iter(read_list, []))

    def _process_groups(self, process: Callable[..., Iterable[Any]], groups: list[tuple[Any, ...]], is_open: bool) -> None:
        """Call process for each group, a key and a list of values for each input. If is_open,
        the engine has further values for the last group."""
        self.records, self.end_index = iter(groups), len(groups)
        self.feeds_combiner = False
        if is_open:
            key, *lists = groups[-1]
            groups[-1] = (key, *(chain(values, self._read_values(index)) for index, values in enumerate(lists)))
        try:
            self._write_items(process(*group) for group in self.records)
        except BaseException as error:
            self._flush_output()
            self._report_exception(error, self._get_record_index())
        self._flush_output()

    def combine_groups(self, groups: list[tuple[Any, ...]], is_open: bool) -> None:
        combiner = self.step.combiner
        assert combiner
        self._process_groups(lambda key, values: ((key, reduce(combiner, values)),), groups, is_open)

    def reduce_groups(self, groups: list[tuple[Any, ...]], is_open: bool) -> None:
        stage = self.step.stage
        assert stage.reducer
        reducer = stage.reducer.bind_generator(self.arguments)
        if len(stage.steps) == 1 and self.step.combiner_name != mr_app.CUSTOM_COMBINER:
            self._process_groups(lambda key, values: reducer(key, iter(values)), groups, is_open)
        else:
            self._process_groups(lambda key, *inputs: reducer(key, *map(fold_values, stage.steps, inputs)), groups, is_open)


def run_server(reader: BinaryIO, import_driver_module: Callable[[str], ModuleType]) -> None:
    faulthandler.enable()
    sys.breakpointhook = reject_breakpoint
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    Server(Channel(reader), import_driver_module).serve_requests()
