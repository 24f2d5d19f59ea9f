"""Imports the app, and computes a digest of all the code that it can run."""

from __future__ import annotations

import ast
import os
import sys
import time
from importlib import machinery

TYPE_CHECKING = False  # importing typing would slow down the start of every worker
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, ModuleType

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
PACKAGE_DIRECTORY_NAMES = ("site-packages", "dist-packages")


def find_package_directory(path: str) -> str:
    """Return the site-packages directory that contains path, or ""."""
    for name in PACKAGE_DIRECTORY_NAMES:
        parent, separator, _ = path.partition(os.sep + name + os.sep)
        if separator:
            return parent + separator
    return ""


def is_local_path(path: str) -> bool:
    """Report whether path is in neither the standard library nor an installed package."""
    return not path.startswith(STANDARD_LIBRARY) and not find_package_directory(path)


class StandardImports:
    """A context in which no module of the app shadows one of the standard library."""

    def __enter__(self) -> None:
        self._app_path, sys.path = sys.path, [path for path in sys.path if not is_local_path(path + os.sep)]

    def __exit__(self, *_exception: object) -> None:
        sys.path = self._app_path


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def compute_hash(content: bytes) -> bytes:
    with StandardImports():
        import hashlib  # slow to import, and most apps are one file

    return hashlib.sha256(content).digest()


def list_imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    """Yield the absolute name of each module that an import statement of tree may load."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            parts += [node.module] if node.module else []
            yield from (".".join([*parts, alias.name]) for alias in node.names)


def find_specs(name: str) -> Iterator[machinery.ModuleSpec]:
    """Yield the spec of each package of the dotted name, and of the module. It imports none."""
    search_path = sys.path
    prefix = ""
    for part in name.split("."):
        # With its full name, a namespace package would require that its parent is imported.
        spec = machinery.PathFinder.find_spec(part, search_path) if part else None
        if spec is None:
            return
        search_path = list(spec.submodule_search_locations or ())
        spec.name, prefix = prefix + part, prefix + part + "."
        yield spec


class SourceTracker:
    """Loads local modules from their source, and records the bytes that it compiles.

    Cached bytecode is not used for them: it is validated by size and whole seconds, so it
    can be older than the source that the digest covers.
    """

    def __init__(self, on_import: Callable[[str], None]) -> None:
        self.sources: dict[str, bytes] = {}  # of local modules, by path
        self.trees: dict[str, ast.Module] = {}
        self.side_inputs: set[str] = set()
        self.is_sealed = False  # the digest has been computed
        self._start_time = time.time()
        self._local_directories: list[str] = []  # of sys.path, when the digest was computed
        self._initial_modules = set(sys.modules)
        get_cached_code = machinery.SourceFileLoader.get_code

        def get_code(loader: machinery.SourceFileLoader, name: str) -> CodeType | None:
            on_import(name)
            if is_local_path(loader.path):
                return self._compile_file(loader.path)
            return get_cached_code(loader, name)

        machinery.SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def _compile_file(self, path: str) -> CodeType:
        source = read_file(path)
        if not self.is_sealed:
            self.sources[path] = source
        elif path in self.sources and source != self.sources[path]:
            raise ImportError(f"{path} was changed during the job; run the job again")
        elif path not in self.sources and self._needs_digest(os.path.realpath(path)):
            raise ImportError(
                f"no import statement of the app names {path}, so a change to it would go"
                " unnoticed: import it at the top level, or name it with -file"
            )
        return compile(source, path, "exec", dont_inherit=True)

    def _needs_digest(self, path: str) -> bool:
        """Report whether path is the user's code, and neither a -file nor what a library has generated."""
        if path in self.side_inputs or os.path.getmtime(path) > self._start_time:
            return False
        return any(
            path.startswith(directory) and os.sep + "." not in path[len(directory) - 1 :] for directory in self._local_directories
        )

    def import_app(self, path: str) -> ModuleType:
        """Run the file at path as a module, with its directory first in sys.path."""
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        name = os.path.splitext(os.path.basename(path))[0]
        if name in sys.modules or name in getattr(sys, "stdlib_module_names", ()):
            name = "_mr_job"
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = path
        self._initial_modules.add(name)  # the digest does not depend on the file's name
        exec(self._compile_file(path), vars(module))
        self.trees[path] = ast.parse(self.sources[path], path)
        return module

    def describe_code(self, app_path: str) -> str:
        """Return a text for the engine's digest. It covers the app, the modules that it has imported, and those that
        the import statements in its local modules could still load. It has no path in it."""
        contents = {"": self.sources[app_path]}
        pending = [(app_path, "")]  # the path and package of each local module to scan
        for name, module in list(sys.modules.items()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if name in self._initial_modules or not isinstance(path, str):
                continue
            if path in self.sources:
                contents[name] = self.sources[path]
                pending.append((path, module.__package__ or ""))
            elif (is_local_path(path) or find_package_directory(path)) and os.path.isfile(path):
                contents[name] = compute_hash(read_file(path))
        while pending:
            for name in list_imported_names(*self._parse_module(*pending.pop())):
                pending += self._add_unimported_modules(name, contents)
        for path in self.sources.keys() - {app_path}:  # also those that are not in sys.modules
            contents[compute_hash(self.sources[path]).hex()] = b""
        self.is_sealed = True
        self._local_directories = [os.path.join(os.path.realpath(path), "") for path in sys.path]
        return ascii((sys.implementation.name, sys.version_info[:2], sorted(contents.items())))

    def _parse_module(self, path: str, package: str) -> tuple[ast.Module, str]:
        try:
            return self.trees.get(path) or ast.parse(self.sources[path], path), package
        except (SyntaxError, ValueError):  # importing it will report that
            return ast.parse(""), package

    def _add_unimported_modules(self, name: str, contents: dict[str, bytes]) -> list[tuple[str, str]]:
        """Add to contents what `import name` would load, and return the new local modules."""
        added = []
        for spec in find_specs(name):
            path = spec.origin
            if not path or not spec.has_location or spec.name in contents or spec.name in sys.modules:
                continue
            if directory := find_package_directory(path):
                # The names of the metadata directories have the version of each distribution.
                versions = sorted(entry for entry in os.listdir(directory) if entry.endswith("-info"))
                contents[spec.name] = read_file(path) + ascii(versions).encode()
            elif is_local_path(path):
                contents[spec.name] = read_file(path)
                if path.endswith(".py"):
                    self.sources[path] = contents[spec.name]
                    added.append((path, spec.parent or ""))
        return added
