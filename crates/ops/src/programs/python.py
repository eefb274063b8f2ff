"""Calls one function of a user's for calibo, or lists the project's files that a module imports."""

import ast
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def imported(file: Path, folders: list[Path]) -> Iterator[Path]:
    """The files in `folders` that the import statements of `file` can load."""
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            names, roots = [alias.name for alias in node.names], folders
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
            roots = list(file.parents)[node.level - 1 : node.level] if node.level else folders
        else:
            continue
        for root, parts in ((root, name.split(".")) for root in roots for name in names):
            for module in (root.joinpath(*parts[:end]) for end in range(len(parts) + 1)):
                choices = [module / "__init__.py", Path(f"{module}.py")]
                yield from (
                    choice for choice in choices[: 1 + (module != root)] if choice.is_file()
                )


def local_files(main: Path) -> list[str]:
    found = [main]
    for file in found:
        found += sorted(set(imported(file, [main.parent, Path()])) - set(found))
    return sorted(file.as_posix() for file in found)


def load(
    file: Path, name: str, settings: dict[str, Any]
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A class takes the settings once, and a function takes them with every call."""
    sys.path[:0] = [str(file.parent.resolve()), os.getcwd()]
    is_in_package = (file.parent / "__init__.py").is_file()
    module = ".".join(file.with_suffix("").parts) if is_in_package else file.stem
    sys.modules.pop(module, None)
    found = getattr(importlib.import_module(module), name)
    if not inspect.isclass(found):
        return found, settings
    instance: Any = found(**settings)
    return instance, {}


def serve(file: Path, name: str) -> None:
    import numpy as np

    # Whatever the function prints goes to standard error, and so to calibo's log.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for request in map(json.loads, sys.stdin):
        answer: dict[str, Any] = {"protocol": 1}
        if request["request"] == "load":
            function, settings = load(file, name, request["settings"])
            answer["wants"] = []
            for own in inspect.signature(function).parameters.values():
                is_needed = own.default is own.empty and "VAR" not in own.kind.name
                if own.name in request["offered"] and own.name not in settings:
                    answer["wants"].append(own.name)
                elif is_needed and own.name not in settings:
                    offered = ", ".join(request["offered"])
                    sys.exit(
                        f"`{name}` takes `{own.name}`, which is no setting and none of: {offered}"
                    )
        elif request["request"] == "call":
            given = request["arguments"]
            given |= {key: np.array(value) for key, value in given.items() if type(value) is list}
            if "rng" in given:
                given["rng"] = np.random.default_rng(given["rng"])
            values = np.ravel(np.asarray(function(**given, **settings), dtype=np.float64))
            if np.isnan(values).any():
                sys.exit(f"`{name}` returned NaN or None; it must return numbers")
            answer["values"] = np.nan_to_num(values).tolist()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--imports":
        try:
            print(json.dumps(local_files(Path(sys.argv[2]))))
        except (OSError, SyntaxError) as error:
            sys.exit(str(error))
    else:
        path, _, called = sys.argv[1].rpartition(":")
        serve(Path(path), called)
