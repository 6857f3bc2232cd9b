"""Print what an installed distribution offers, as the listing that oracle.py describes.

    python list_python.py DISTRIBUTION < names.json

It runs in the release's own environment. It imports every module, and calls nothing. The names on standard input are
also asked of each module, since a module's `__getattr__` may serve names that `dir` does not show.
"""

import ast
import contextlib
import dis
import importlib
import importlib.metadata
import inspect
import json
import re
import sys
import typing
import warnings

NOT_THE_PACKAGE = re.compile(r"(^|\.)(tests|test_\w+|\w+_test|conftest|__main__|setup)(\.|$)")


def module_names(distribution):
    files = (str(file) for file in importlib.metadata.files(distribution) if file.suffix == ".py")
    names = {file[:-3].replace("/", ".").removesuffix(".__init__") for file in files}
    return sorted(n for n in names if all(map(str.isidentifier, n.split("."))) and not NOT_THE_PACKAGE.search(n))


def source_of(module):
    try:
        return inspect.getsource(module)
    except (OSError, TypeError):
        return ""


def imported_names(source):
    """Map each name that an import binds to the module that it names. A relative one starts with a dot."""
    found = {}
    for node in ast.walk(ast.parse(source)):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            found[alias.asname or alias.name.partition(".")[0]] = origin
    return found


def defined_names(source):
    stores = {each.argval for each in dis.get_instructions(compile(source, "", "exec")) if each.opname == "STORE_NAME"}
    return stores - set(imported_names(source))


def assigned_attributes(function):
    """Return the names that a method assigns to its first argument."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    steps = list(dis.get_instructions(code)) if code and code.co_argcount else []
    return [
        step.argval
        for before, step in zip(steps, steps[1:])  # noqa: B905, RUF007 - this file runs on Python 3.9
        if step.opname == "STORE_ATTR" and before.opname != "LOAD_ATTR" and before.argval == code.co_varnames[0]
    ]


def signature_of(value, skip=0):
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except Exception:  # noqa: BLE001 - a proxy may raise anything
        return None
    if skip and parameters and parameters[0].kind is not parameters[0].VAR_POSITIONAL:
        del parameters[0]
    return [
        [
            each.name,
            each.kind.name,
            None if each.default is each.empty else re.sub(r" at 0x\w+", "", repr(each.default)),
        ]
        for each in parameters
    ]


class Listing:
    def __init__(self, names, asked):
        self.names, self.asked = names, asked
        self.roots = {name.partition(".")[0] for name in names}
        self.modules, self.objects = {}, {}
        self._keys = {}

    def add_modules(self):
        loaded = {}
        for name in self.names:
            self.modules[name] = None
            with contextlib.suppress(BaseException):
                loaded[name] = importlib.import_module(name)
        for name, module in loaded.items():
            self.modules[name] = name
            self.objects[name] = {"kind": "module", "members": dict(self._module_members(name, module))}

    def _module_members(self, module_name, module):
        source = source_of(module)
        listed, defined, imported = vars(module).get("__all__"), defined_names(source), imported_names(source)
        lazy = {*re.findall(r"[A-Za-z]\w*", source), *self.asked} if "__getattr__" in vars(module) else ()
        for name in sorted({*vars(module), *(listed or ()), *lazy}):
            try:
                value = getattr(module, name)
            except Exception:  # noqa: BLE001 - whatever is raised, the name cannot be used
                continue
            if listed is not None:
                is_public = name in listed
            elif name in defined:
                is_public = type(value) is not typing.TypeVar and type(value).__name__ not in ("Logger", "ParamSpec")
            else:
                origin = imported.get(name, imported.get("*", "."))
                is_public = hasattr(module, "__path__") and origin.partition(".")[0] in ("", *self.roots)
            is_public = is_public and name[0] != "_" and not issubclass(type(value), type(sys))
            yield name, [self._add(value, f"{module_name}:{name}"), is_public]

    def _is_own(self, value):
        return str(getattr(value, "__module__", "")).partition(".")[0] in self.roots

    def _add(self, value, label, skip=0):
        """List a value and return its key. A function or a class has one key, whatever its names."""
        kind = type(value)
        is_class = issubclass(kind, type)
        is_function = kind.__name__ in ("function", "method", "_lru_cache_wrapper", "cython_function_or_method")
        if not (is_class or is_function):
            self.objects[label] = {"kind": "value"}
            return label
        if id(value) in self._keys:
            return self._keys[id(value)][0]
        self._keys[id(value)] = label, value
        entry = self.objects[label] = {"kind": "class" if is_class else "function", "is_own": self._is_own(value)}
        entry["signature"] = signature_of(value, skip)
        entry["traits"] = ["async"] if inspect.iscoroutinefunction(value) else []
        if is_class:
            entry["traits"] = [base.__name__ for base in value.__mro__[1:]]
            entry["is_open"] = any("__getattr__" in vars(base) for base in (*value.__mro__, kind))
            maker = next(base for base in value.__mro__ if {"__init__", "__new__"} & set(vars(base)))
            entry["constructor"] = f"{maker.__module__}:{maker.__qualname__}()"
            if inspect.isfunction(value.__init__):  # `Generic.__new__` and its like hide it from `inspect`
                entry["signature"] = signature_of(value.__init__, 1)
            entry["members"] = dict(self._class_members(value))
        return label

    def _class_members(self, cls):
        for base in reversed(cls.__mro__):
            owner, is_own = f"{base.__module__}:{base.__qualname__}", self._is_own(base)
            annotated = vars(base).get("__annotations__")
            attributes = dict.fromkeys(annotated if isinstance(annotated, dict) else (), False)
            for name, value in vars(base).items():
                for function in (value, *((value.fget, value.fset) if type(value) is property else ())):
                    for each in assigned_attributes(function) if type(function) is type(source_of) else ():
                        attributes[each] = attributes.get(each) or name == "__init__"
            for name, is_public in attributes.items():
                if not any(name in vars(each) for each in cls.__mro__):
                    yield name, [self._add(None, f"{owner}.{name}"), is_public and is_own and name[0] != "_"]
            for name, value in vars(base).items():
                skip = type(value) is not staticmethod
                value = value.__func__ if type(value) in (staticmethod, classmethod) else value
                value = None if name == "__class__" else value
                yield name, [self._add(value, f"{owner}.{name}", skip), is_own and name[0] != "_"]


def main(distribution):
    warnings.simplefilter("ignore")
    listing = Listing(module_names(distribution), json.load(sys.stdin))
    with contextlib.redirect_stdout(sys.stderr):
        listing.add_modules()
    json.dump({"modules": listing.modules, "objects": listing.objects}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
