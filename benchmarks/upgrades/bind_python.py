"""Import what each call on standard input names, and bind its arguments. No function's body runs.

It runs in a release's own environment, and prints for each call the parameters that the arguments go to, or "breaks".
"""

import contextlib
import importlib
import inspect
import json
import sys
import warnings


def outcome(module, name, method, _is_class, positional, keywords):
    try:
        callee = holder = getattr(importlib.import_module(module), name)
        callee = getattr(holder, method) if method else holder
    except ModuleNotFoundError as error:
        return "breaks" if f"{module}.".startswith(f"{error.name}.") else "unscored"
    except (AttributeError, ImportError):
        return "unscored" if method and hasattr(locals().get("holder"), "__getattr__") else "breaks"
    if not callable(callee):
        return "breaks"
    takes_self = method and inspect.isfunction(inspect.getattr_static(holder, method, None))
    if inspect.isclass(callee) and inspect.isfunction(callee.__init__):
        callee, takes_self = callee.__init__, True
    values = ["self"] * bool(takes_self) + list(range(positional))
    try:
        signature = inspect.signature(callee)
    except ValueError:
        return "unscored"
    try:
        bound = signature.bind(*values, **{each: f"={each}" for each in keywords}).arguments
    except TypeError:
        return "breaks"
    taken = {value: name for name, value in bound.items() if not isinstance(value, (tuple, dict))}
    given = [*range(positional), *(f"={each}" for each in keywords)]
    return {"taken": [taken.get(each, "*") for each in given], "names": list(signature.parameters)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(sys.stderr):
        outcomes = [outcome(*call) for call in json.load(sys.stdin)]
    json.dump(outcomes, sys.stdout)
