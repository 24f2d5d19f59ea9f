"""Reads and validates the declarations of an app."""

from __future__ import annotations

import ast
import operator
import os
from collections import Counter

import mr_sources
import mr_syntax
from mr_functions import AppFunction, Files
from mr_values import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

FORMATS = ("lines", "csv", "jsonl", "raw")
MAP_DECLARATIONS = ["mapper", "combiner", "FORMAT", "CSV_COLUMNS", "SORT_VALUES"]
REDUCE_DECLARATIONS = ["reducer", "TOTAL_ORDER"]
STAGE_DECLARATIONS = ["INPUTS", "OUTPUT", "SIDE_INPUTS", "ONLY", "EXCEPT"]
SETUP_ARGUMENTS = ("params", "files", "counters")
REDUCER_ARGUMENTS = (*SETUP_ARGUMENTS, "outputs", "side_inputs")
MAPPER_ARGUMENTS = (*REDUCER_ARGUMENTS, "filename", "record_id")
NATIVE_COMBINERS = ((operator.add, "add"), (operator.iadd, "add"), (min, "min"), (max, "max"))
CUSTOM_COMBINER = "function"
JOB_INPUT = "Input"


def get_function(namespace: object, name: str, positional_names: list[str], optional_names: Iterable[str] = ()) -> AppFunction | None:
    function = getattr(namespace, name, None)
    return None if function is None else AppFunction(name, function, positional_names, optional_names)


def get_flag(namespace: object, name: str) -> bool:
    flag = getattr(namespace, name, False)
    if not isinstance(flag, bool):
        raise UsageError(f"{name} is {flag!r}, expected True or False")
    return flag


def get_dataset_name(source: object) -> str:
    """Return the dataset that a str names, or that a stage writes."""
    if isinstance(source, type):
        source = getattr(source, "OUTPUT", source.__name__)
    if not isinstance(source, str) or not source.isidentifier():
        raise UsageError(f"it names the dataset {source!r}, expected a stage or an identifier")
    return source


def is_job_input(dataset: str) -> bool:
    return dataset.rstrip("0123456789") == JOB_INPUT


def reject_declarations(namespace: object, names: list[str], reason: str) -> None:
    for name in names:
        if hasattr(namespace, name):
            raise UsageError(f"it declares {name}, but {reason}")


class Step:
    """One input of a stage, and the code that maps it."""

    def __init__(self, namespace: object, stage: Stage, default_source: str) -> None:
        self.stage = stage
        self.source = get_dataset_name(getattr(namespace, "INPUT", default_source)) if stage.name else JOB_INPUT
        mapper = get_function(namespace, "mapper", ["record"], MAPPER_ARGUMENTS)
        if not mapper:
            raise UsageError("it defines no function mapper(record)")
        self.mapper = mapper
        self.takes_record_id = "record_id" in mapper.argument_names
        self.definition = stage.app.find_definition(mapper.function)

        combiner = get_function(namespace, "combiner", ["a", "b"])
        if combiner and (combiner.is_generator or combiner.function is sum):
            raise UsageError("combiner must take two values and return their fold, as operator.add does")
        self.combiner = combiner.function if combiner else None
        native_names = [name for function, name in NATIVE_COMBINERS if function is self.combiner]
        self.combiner_name = "".join(native_names) or (CUSTOM_COMBINER if combiner else "")
        self.sort_values = get_flag(namespace, "SORT_VALUES")
        if self.sort_values and combiner:
            raise UsageError("it declares both SORT_VALUES and a combiner, which leaves one value to sort")

        self.format = getattr(namespace, "FORMAT", "lines")
        if self.format not in FORMATS:
            raise UsageError(f"FORMAT is {self.format!r}, expected one of {', '.join(map(repr, FORMATS))}")
        self.columns = getattr(namespace, "CSV_COLUMNS", [])
        if not isinstance(self.columns, (list, tuple)) or not all(isinstance(name, str) for name in self.columns):
            raise UsageError(f"CSV_COLUMNS is {self.columns!r}, expected a list of str")
        if not is_job_input(self.source):
            reason = f'it reads the dataset {self.source}; INPUT = "{JOB_INPUT}" selects the inputs of the job'
            reject_declarations(namespace, ["FORMAT", "CSV_COLUMNS"], reason)
            if self.takes_record_id:
                raise UsageError(f"its mapper takes record_id, but {reason}")

    def describe(self) -> dict[str, object]:
        """Return the fields of python.Step in Go."""
        accessed_keys, yields_record = mr_syntax.find_record_uses(self.definition) if self.definition else (None, False)
        return {
            "From": "" if self.source == JOB_INPUT else self.source,
            "Format": self.format,
            "Columns": list(self.columns),
            "AccessedKeys": accessed_keys,
            "YieldsRecord": yields_record,
            "Combiner": self.combiner_name,
            "HasReducer": self.stage.reducer is not None,
            "HasReduce": self.stage.has_reduce,
            "SortValues": self.sort_values,
            "TotalOrder": self.stage.total_order,
            "TakesRecordID": self.takes_record_id,
        }


class Stage:
    """One map and reduce: a class that STAGES lists or, with an empty name, the module."""

    def __init__(self, app: App, namespace: object, name: str, default_source: str) -> None:
        self.app, self.name = app, name
        options = namespace if name else None
        inputs = getattr(options, "INPUTS", [namespace])
        declarations = MAP_DECLARATIONS + REDUCE_DECLARATIONS
        app.add_namespace(namespace, declarations + (["INPUT", *STAGE_DECLARATIONS] if name else ["STAGES"]))
        if hasattr(options, "INPUTS"):
            if not isinstance(inputs, (list, tuple)) or len(inputs) < 2 or not all(isinstance(item, type) for item in inputs):
                raise UsageError(f"INPUTS is {inputs!r}, expected a list of two or more classes, each with a mapper")
            reject_declarations(namespace, [*MAP_DECLARATIONS, "INPUT"], "that belongs in each of its INPUTS")
            if not hasattr(namespace, "reducer"):
                raise UsageError("it has INPUTS, but no reducer that takes the values of each")
            for item in inputs:
                reject_declarations(item, REDUCE_DECLARATIONS + STAGE_DECLARATIONS, f"{item.__name__} is only one of INPUTS")
                app.add_namespace(item, [*MAP_DECLARATIONS, "INPUT"])
        self.steps = [Step(item, self, default_source) for item in inputs]
        value_names = [f"values{number}" for number in range(1, len(inputs) + 1)] if len(inputs) > 1 else ["values"]
        self.reducer = get_function(namespace, "reducer", ["key", *value_names], REDUCER_ARGUMENTS)
        self.total_order = get_flag(namespace, "TOTAL_ORDER")
        first = self.steps[0]
        self.has_reduce = bool(self.reducer or self.total_order or first.combiner or first.sort_values)

        self.output = name and get_dataset_name(namespace)
        self.only_dataset, self.except_dataset = (
            get_dataset_name(getattr(options, option)) if hasattr(options, option) else "" for option in ("ONLY", "EXCEPT")
        )
        loaders = getattr(options, "SIDE_INPUTS", {})
        if not isinstance(loaders, dict) or not all(map(callable, loaders.values())):
            raise UsageError(f"SIDE_INPUTS is {loaders!r}, expected a dict from a dataset to a function, such as list")
        self.side_input_loaders = {get_dataset_name(source): load for source, load in loaders.items()}

    def describe(self) -> dict[str, object]:
        """Return the fields of python.Stage in Go."""
        return {
            "Name": self.name,
            "Output": self.output,
            "Steps": [step.describe() for step in self.steps],
            "SideInputs": list(self.side_input_loaders),
            "Only": self.only_dataset,
            "Except": self.except_dataset,
        }


class App:
    """The user's module, imported."""

    def __init__(self, path: str, on_import: Callable[[str], None]) -> None:
        self._tracker = mr_sources.SourceTracker(on_import)
        module = self._tracker.import_app(path)
        self._path, self._tree = path, self._tracker.trees[path]
        self._code_description = self._tracker.describe_code(path)
        self._setups: list[AppFunction] = []
        self._environment: object = None  # with which the setups have run
        self.stages: list[Stage] = []
        self.driver: AppFunction | None = None
        if hasattr(module, "STAGES"):
            self._add_stages(module, module.STAGES)
        else:
            self.stages.append(Stage(self, module, "", JOB_INPUT))
        self.steps = [step for stage in self.stages for step in stage.steps]

    def _add_stages(self, module: object, classes: object) -> None:
        if not isinstance(classes, (list, tuple)) or not classes or not all(isinstance(item, type) for item in classes):
            raise UsageError(f"STAGES is {classes!r}, expected a list of classes")
        reject_declarations(module, MAP_DECLARATIONS + REDUCE_DECLARATIONS, "in an app with STAGES that belongs in a stage")
        self.add_namespace(module, ["driver"])
        self.driver = get_function(module, "driver", ["job"])
        for item in classes:
            try:
                self.stages.append(Stage(self, item, item.__name__, self.stages[-1].output if self.stages else JOB_INPUT))
            except UsageError as error:
                raise UsageError(f"stage {item.__name__}: {error}") from None

    def add_namespace(self, namespace: object, declarations: list[str]) -> None:
        """Register the setup of the module or a class, and reject a misspelling of declarations in it."""
        body = mr_syntax.find_class_body(self._tree, namespace.__name__) if isinstance(namespace, type) else self._tree.body
        declarations = [*declarations, "setup"]
        absent_names = [name for name in declarations if not hasattr(namespace, name)]
        if misspelling := mr_syntax.find_misspelling(self._tree, body, declarations, absent_names):
            raise UsageError("it defines {}, which nothing uses: did you mean {}? If not, rename it".format(*misspelling))
        if setup := get_function(namespace, "setup", [], SETUP_ARGUMENTS):
            self._setups.append(setup)

    def find_definition(self, function: Any) -> ast.FunctionDef | None:
        is_in_app = getattr(getattr(function, "__code__", None), "co_filename", None) == self._path
        return mr_syntax.find_definition(self._tree, function) if is_in_app else None

    def describe(self) -> dict[str, object]:
        stages = [stage.describe() for stage in self.stages]
        return {"Code": self._code_description, "Stages": stages, "HasDriver": self.driver is not None}

    def run_setups(self, params: dict[str, str], paths: list[str]) -> bool:
        """Call each setup, unless that was last done for the same job. Report whether it was not."""
        if self._environment == (params, paths):
            return False
        self._tracker.side_inputs.update(map(os.path.realpath, paths))
        for setup in self._setups:
            setup.bind_arguments({"params": dict(params), "files": Files(paths), "counters": Counter()})()
        self._environment = (params, paths)
        return True
