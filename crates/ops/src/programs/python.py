"""Serves one function of a user's to calibo, or lists the project's files that a module imports."""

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
    file: Path, name: str, settings: dict[str, Any], is_optimiser: bool
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A function takes the settings with every call, and so does the class of an optimiser.

    Any other class takes them once, and its instance is the function.
    """
    sys.path[:0] = [str(file.parent.resolve()), os.getcwd()]
    is_in_package = (file.parent / "__init__.py").is_file()
    module = ".".join(file.with_suffix("").parts) if is_in_package else file.stem
    sys.modules.pop(module, None)
    found = getattr(importlib.import_module(module), name)
    if is_optimiser or not inspect.isclass(found):
        return found, settings
    instance: Any = found(**settings)
    return instance, {}


def wanted(
    function: Callable[..., Any], name: str, settings: dict[str, Any], offered: list[str]
) -> list[str]:
    """Those of the `offered` arguments that the function takes."""
    wants = []
    for own in inspect.signature(function).parameters.values():
        if own.name in settings:
            continue
        if own.name in offered:
            wants.append(own.name)
        elif own.default is own.empty and "VAR" not in own.kind.name:
            known = ", ".join(offered)
            sys.exit(f"`{name}` takes `{own.name}`, which is no setting and none of: {known}")
    return wants


def predicted(model: Any, x: Any, name: str) -> dict[str, Any]:
    """The means, the SDs and any SDs without noise, from the model that `name` has returned."""
    if not hasattr(model, "predict"):
        if hasattr(model, "quantiles"):
            return {}
        sys.exit(f"`{name}` returned {type(model).__name__}; it must return a model with `predict`")
    is_regressor = "return_std" in inspect.signature(model.predict).parameters
    parts = model.predict(x, return_std=True) if is_regressor else model.predict(x)
    if not isinstance(parts, tuple) or len(parts) not in (2, 3):
        sys.exit(f"the `predict` of `{name}`'s model must return a tuple of the means and the SDs")
    return dict(zip(["mean", "sd", "latent_sd"], parts, strict=False))


def numbers(values: Any) -> Any:
    import numpy as np

    return np.ravel(np.asarray(values, dtype=np.float64))


def modelled(model: Any, request: dict[str, Any], name: str) -> dict[str, Any]:
    """A fitted model's answer to `predict`, `quantiles` or `draw`."""
    import numpy as np

    x, answer = request["x"], {}
    if request["request"] == "predict":
        answer = predicted(model, x, name)
    elif request["request"] == "quantiles":
        answer = {"values": model.quantiles(x, request["levels"])}
        shape, due = np.shape(answer["values"]), (len(x), len(request["levels"]))
        if shape != due:
            sys.exit(f"the `quantiles` of `{name}`'s model have the shape {shape}, not {due}")
    elif hasattr(model, "draw"):
        answer = {"values": model.draw(x, request["seed"])}
    return {key: numbers(values).tolist() for key, values in answer.items()}


def asked(optimiser: Any, name: str) -> dict[str, Any]:
    """The row or the point that an optimiser wants next."""
    import numpy as np

    pick = optimiser.ask()
    if isinstance(pick, int | np.integer) and pick >= 0:
        return {"row": int(pick)}
    if isinstance(pick, dict | str) or np.ndim(pick) == 0:
        sys.exit(
            f"the `ask` of `{name}` returned {pick!r}; it must return a row's number or a point"
        )
    return {"point": numbers(pick).tolist()}


def serve(file: Path, name: str) -> None:
    """Answers the requests to a surrogate, to an optimiser, or to a function that gives numbers."""
    import numpy as np

    # Whatever the function prints goes to standard error, and so to calibo's log.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    start = json.loads(sys.stdin.readline())
    function, settings = load(file, name, start["settings"], "bounds" in start["offered"])
    wants = wanted(function, name, settings, start["offered"])
    print(json.dumps({"protocol": 1, "wants": wants}), file=answers, flush=True)
    made: Any = None
    pool: Any = None
    for request in map(json.loads, sys.stdin):
        kind = request["request"]
        answer: dict[str, Any] = {}
        request |= {key: np.array(value) for key, value in request.items() if type(value) is list}
        if "rng" in request:
            request["rng"] = np.random.default_rng(request["rng"])
        if kind == "call":
            values = numbers(function(**{key: request[key] for key in wants}, **settings))
            if np.isnan(values).any():
                sys.exit(f"`{name}` returned NaN or None; it must return numbers")
            answer = {"values": np.nan_to_num(values).tolist()}
        elif kind == "fit":
            made = function(**{key: request[key] for key in wants}, **settings)
            answer = {"has_quantiles": hasattr(made, "quantiles")}
        elif kind == "begin":
            pool = request["x"].copy()
            request["bounds"] = np.column_stack([pool.min(axis=0), pool.max(axis=0)])
            made = function(**{key: request[key] for key in wants}, **settings)
            if not (hasattr(made, "ask") and hasattr(made, "tell")):
                sys.exit(f"`{name}` gave {type(made).__name__}, which lacks `ask` or `tell`")
            tells = wanted(made.tell, f"{name}.tell", {}, ["x", "y", "row"])
        elif kind == "tell":
            request["x"] = pool[request["row"]]
            made.tell(**{key: request[key] for key in tells})
        elif kind == "ask":
            answer = asked(made, name)
        else:
            answer = modelled(made, request, name)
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
