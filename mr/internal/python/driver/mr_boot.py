"""The argument of `python3 -c`. It reads the driver's other modules from the engine, and runs them."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("a Python app needs Python 3.9 or later, but python3 is " + sys.version.split()[0])
if sys.path[0] == "":  # the working directory must not shadow the standard library
    del sys.path[0]

import marshal
import os
from types import ModuleType


def compile_modules(message: bytes) -> "dict[str, bytes]":
    """Return the marshalled code of each module. message has the path of a cache directory, or "", and the sources."""
    cache_directory, sources = marshal.loads(message)
    cache_path = f"{cache_directory}/{sys.implementation.cache_tag}"
    cache_key = f"{sys.version} {sys.flags.optimize}".encode() + message
    if cache_directory:
        try:
            with open(cache_path, "rb") as cache_file:
                if cache_file.read(len(cache_key)) == cache_key:
                    return dict(marshal.loads(cache_file.read()))
        except (OSError, EOFError, ValueError, TypeError):
            pass  # the file is missing or corrupt
    codes = {name: marshal.dumps(compile(source, f"<{name}>", "exec")) for name, source in sources.items()}
    if cache_directory:
        write_cache_file(cache_path, cache_key + marshal.dumps(codes))
    return codes


def write_cache_file(path: str, content: bytes) -> None:
    """Replace the file atomically. A failure only slows down the next start."""
    from contextlib import suppress

    temporary_path = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(temporary_path, "xb") as file:
            file.write(content)
        os.replace(temporary_path, path)
    except OSError:
        with suppress(OSError):
            os.remove(temporary_path)


def run_driver() -> None:
    reader = open(3, "rb", 1 << 16)
    codes = compile_modules(reader.read(int.from_bytes(reader.read(8), "little")))

    def import_driver_module(name: str) -> ModuleType:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            exec(marshal.loads(codes[name]), vars(module))
        return sys.modules[name]

    for name in "mr_channel", "mr_sources", "mr_syntax", "mr_values", "mr_functions", "mr_app":
        import_driver_module(name)
    import_driver_module("mr_engine").run_server(reader, import_driver_module)


run_driver()
