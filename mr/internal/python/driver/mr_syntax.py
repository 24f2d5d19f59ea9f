"""Answers questions about the app from its syntax tree."""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# With these, a function can reach its variables without naming them.
REFLECTIVE_NAMES = {"locals", "vars", "eval", "exec", "inspect", "_getframe", "breakpoint"}
FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Names from Go apps, mrjob and pytest, in lower case and without underscores.
FOREIGN_NAMES = {
    "map": "mapper",
    "combine": "combiner",
    "reduce": "reducer",
    "columns": "CSV_COLUMNS",
    "mapperinit": "setup",
    "reducerinit": "setup",
    "mapperfinal": "combiner",
    "partition": "TOTAL_ORDER",
    "partitioner": "TOTAL_ORDER",
}


def find_definition(tree: ast.Module, function: object) -> ast.FunctionDef | None:
    """Return the definition of function, unless it is decorated or not in tree."""
    code = getattr(function, "__code__", None)
    if code is None or type(function) is not type(find_definition):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == (code.co_name, code.co_firstlineno):
            return None if node.decorator_list else node
    return None


def find_class_body(tree: ast.Module, name: str) -> list[ast.stmt]:
    """Return the statements of the top-level class name, or none if another module defines it."""
    return [statement for node in tree.body if isinstance(node, ast.ClassDef) and node.name == name for statement in node.body]


def find_record_uses(definition: ast.FunctionDef) -> tuple[list[str] | None, bool]:
    """Return the keys of its first parameter that the function uses, and whether it yields that
    parameter. The keys are None unless every use is record["key"], record.get("key", ...),
    `yield record` or `yield key, record`."""
    parameters = definition.args.posonlyargs + definition.args.args

    def is_record(node: ast.AST | None) -> bool:
        return bool(parameters) and isinstance(node, ast.Name) and node.id == parameters[0].arg

    keys, use_count, yield_count = [], 0, 0
    for node in ast.walk(definition):
        target: ast.expr | None = None
        key: ast.expr | None = None
        if getattr(node, "id", None) in REFLECTIVE_NAMES or getattr(node, "attr", None) in REFLECTIVE_NAMES:
            return None, False
        if isinstance(node, ast.Name):
            use_count += is_record(node)
        elif isinstance(node, ast.Yield):
            yield_count += is_record(node.value.elts[-1] if isinstance(node.value, ast.Tuple) and node.value.elts else node.value)
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Del):
            target, key = node.value, node.slice
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
            target, key = node.func.value, node.args[0]
        if is_record(target) and isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isprintable():
            keys.append(key.value)
    # What an inner function yields goes to the app, and not to the engine.
    has_inner_function = sum(isinstance(node, FUNCTION_NODES) for node in ast.walk(definition)) > 1
    if not parameters or len(keys) + yield_count != use_count or (yield_count and has_inner_function):
        return None, False
    return sorted(set(keys)), yield_count > 0


def list_defined_names(body: Iterable[ast.stmt]) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield statement.name
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    yield node.id


def find_misspelling(tree: ast.Module, body: list[ast.stmt], declarations: list[str], absent_names: list[str]) -> tuple[str, str] | None:
    """Return a name other than declarations that body defines and nothing in tree uses, and the
    one of absent_names that it resembles."""
    unused_names = set(list_defined_names(body)).difference(declarations)
    if not unused_names:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            unused_names.discard(node.id)
        elif isinstance(node, ast.Attribute):
            unused_names.discard(node.attr)
    expected = {name.lower().replace("_", ""): name for name in absent_names}
    for name in sorted(unused_names):
        normalized = name.lower().replace("_", "")
        if FOREIGN_NAMES.get(normalized) in absent_names:
            return name, FOREIGN_NAMES[normalized]
        for candidate, declaration in expected.items():
            if is_similar(normalized, candidate) and not name.startswith("_"):
                return name, declaration
    return None


def is_similar(name: str, expected: str) -> bool:
    """Report whether deleting at most one character from each name makes them equal."""

    def list_variants(text: str) -> set[str]:
        return {text[:index] + text[index + 1 :] for index in range(len(text) + 1)}

    return name[:1] == expected[:1] and not list_variants(name).isdisjoint(list_variants(expected))
