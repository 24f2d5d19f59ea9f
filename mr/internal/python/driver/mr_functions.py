"""The calling conventions of the app's functions."""

from __future__ import annotations

import os
from collections import Counter
from functools import partial
from types import BuiltinFunctionType, FunctionType

import mr_sources
from mr_values import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    Function = Callable[..., Any]

# The flags of a code object, as in the module inspect.
VARARGS_FLAG = 0x04
GENERATOR_FLAG = 0x20
ASYNC_FLAGS = 0x80 | 0x200


class Files(dict[str, str]):
    """The argument `files`. It maps the path and the base name of each -file to its path."""

    def __init__(self, paths: list[str]) -> None:
        names = Counter(map(os.path.basename, paths))
        super().__init__((os.path.basename(path), path) for path in paths if names[os.path.basename(path)] == 1)
        self.update((path, path) for path in paths)

    def __missing__(self, name: str) -> str:
        raise KeyError(f"{name} is not the path or the unique base name of a -file")


class NamedOutput:
    def __init__(self, append: Callable[[object], None]) -> None:
        self.append = append


class Outputs(dict[str, NamedOutput]):
    """The argument `outputs`. A defaultdict(list) can replace it in a test."""

    def __init__(self, write_result: Callable[[bytes, object], None]) -> None:
        self._write_result = write_result

    def __missing__(self, name: object) -> NamedOutput:
        if not isinstance(name, str):
            raise TypeError(f"the name of an output is {name!r}, expected a str")
        self[name] = NamedOutput(partial(self._write_result, name.encode("utf-8", "surrogateescape")))
        return self[name]


def list_parameters(function: Function) -> list[tuple[str, bool, bool]]:
    """Return the name of each parameter, whether it is positional, and whether it is required."""
    if isinstance(function, BuiltinFunctionType):  # it takes none of the optional parameters
        return []
    if isinstance(function, FunctionType) and not vars(function).keys() & {"__wrapped__", "__signature__"}:
        code = function.__code__
        required_count = code.co_argcount - len(function.__defaults__ or ())
        positional = [(name, True, index < required_count) for index, name in enumerate(code.co_varnames[: code.co_argcount])]
        keyword_names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        return positional + [(name, False, name not in (function.__kwdefaults__ or ())) for name in keyword_names]
    with mr_sources.StandardImports():
        import inspect  # slow to import

    return [
        (parameter.name, parameter.kind < parameter.KEYWORD_ONLY, parameter.default is parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


class AppFunction:
    """A function of the app. It takes positional_names, and then any of optional_names."""

    def __init__(self, name: str, function: object, positional_names: list[str], optional_names: Iterable[str]) -> None:
        signature = f"{name}({', '.join(positional_names)})"
        if not callable(function):
            raise UsageError(f"{name} is {function!r}, expected a function {signature}")
        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        if flags & ASYNC_FLAGS:
            raise UsageError(f"{name} is an async function, expected a plain function {signature}")
        self.name, self.function = name, function
        self.is_generator = bool(flags & GENERATOR_FLAG)
        self.argument_names: list[str] = []
        try:
            parameters = list_parameters(function)
        except ValueError:  # a built-in class may have no signature
            return
        positional_count = len(positional_names)
        if sum(is_positional for _, is_positional, _ in parameters) < positional_count and flags and not flags & VARARGS_FLAG:
            raise UsageError(f"{name} has too few parameters, expected {signature}")
        for parameter, _, is_required in parameters[positional_count:]:
            if parameter in optional_names:
                self.argument_names.append(parameter)
            elif is_required:
                extras = f", optionally followed by any of {', '.join(optional_names)}" if optional_names else ""
                raise UsageError(f"{name} has the parameter {parameter}, expected {signature}{extras}")

    def bind_arguments(self, arguments: Mapping[str, object]) -> Function:
        """Return the function with those of arguments that it takes."""
        keywords = {name: arguments[name] for name in self.argument_names if name in arguments}
        return partial(self.function, **keywords) if keywords else self.function

    def bind_generator(self, arguments: Mapping[str, object]) -> Function:
        """Return bind_arguments for a mapper or reducer. The result always returns an iterable."""
        function = self.bind_arguments(arguments)
        if self.is_generator:
            return function

        def call_checked(*positional: object, **keywords: object) -> object:
            try:
                items = function(*positional, **keywords)
            except StopIteration as error:  # it would end the caller's loop
                raise RuntimeError(f"{self.name} raised StopIteration") from error
            if isinstance(items, (str, bytes, dict, tuple, int, float)) and items != ():
                raise TypeError(f"{self.name} returned the {type(items).__name__} {items!r:.200}: yield it, or return a list of items")
            return () if items is None else items

        return call_checked
