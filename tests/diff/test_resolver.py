"""Resolving a name in one bundle, and binding a call to what it names."""

import inspect
import json
import random
from itertools import count
from textwrap import dedent

import pytest

from sempkg_agent import Assistant
from sempkg_agent.diff.binding import Bound, Unbound, bind_any
from sempkg_agent.diff.resolver import Absent, Found, Resolver, Undecidable


@pytest.fixture
def resolver(add, workspace):
    numbers = count(1)

    def resolver(files):
        name = f"acme{next(numbers)}"
        add({path: dedent(text) for path, text in files.items()}, name=name, version="1.0")
        return Resolver(Assistant(workspace).snapshot.corpus.packages[name][0].bundle)

    return resolver


def follow(start, steps):
    """Say where steps such as `a.().b` lead: to a definition's or a module's name, `absent` or `?`."""
    for step in filter(None, steps.split(".")):
        start = start.call() if step == "()" else start.member(step)
    if isinstance(start, Found):
        return start.module or start.definition.dotted_name
    return {Absent: "absent", Undecidable: "?"}[type(start)]


PYTHON = {
    "src/acme/__init__.py": """
        from typing import TYPE_CHECKING
        from .core import *
        from .app import App as App, app as app, make
        if TYPE_CHECKING:
            from .app import Hinted
        try:
            from .app import Fast
        except ImportError:
            Fast = None
        Alias = App
        scratch = 1
        del scratch
        """,
    "src/acme/core.py": "__all__ = ['listed']\ndef listed(): ...\ndef unlisted(): ...\n",
    "src/acme/app.py": """
        import collections.abc, other
        class Base:
            def route(self, rule): ...
        class Config(collections.abc.Mapping):
            def load(self): ...
        class App(Base):
            def __init__(self, name):
                self.config = self.make_config()
            def make_config(self) -> "Config": ...
            def run(self):
                self.port, self.host = 1, 2
            @property
            def settings(self) -> Config | None: ...
        class Fast(other.Base): ...
        class Hinted:
            def __getattr__(self, name):
                return getattr(self.inner, name)
        app: App = other.Proxy()
        def make() -> App: ...
        """,
    "src/acme/starred.py": "from other import *\n",
    "src/acme/made.py": "for name in 'ab':\n    globals()[name] = 1\n",
    "src/acme/_speedups.pyx": "def fast(): pass\n",
    "src/acme/plain/tool.py": "def use(): ...\n",
}
PYTHON_NAMES = {
    "listed": "listed", "unlisted": "absent", "core.unlisted": "unlisted", "scratch": "absent", "Hinted": "absent",
    "plain.tool": "acme.plain.tool", "App.route": "Base.route", "Alias.route": "Base.route", "App.port": "App.port",
    "App.nope": "absent", "App.nope.deeper": "absent", "Fast.nope": "?", "app.route": "Base.route",
    "make.().config.load": "Config.load", "app.settings.keys": "keys", "app.settings.nope": "absent",
    "listed.().any": "?", "starred.any": "?", "made.a": "?", "_speedups.fast": "?",
}  # fmt: skip


def test_python_names_resolve_as_importing_would(resolver):
    found = resolver(PYTHON)
    assert {name: follow(found.python("acme"), name) for name in PYTHON_NAMES} == PYTHON_NAMES
    assert follow(found.python_module("acme.app"), "Hinted.any") == "?"
    assert (found.provides("acme.nope"), found.provides("other")) == (True, False)
    assert found.python("acme.App.route").excerpt.citation.endswith("src/acme/app.py:4")
    assert {"route", "run", "config"} <= set(found.python("acme.App").members)


GETTERS = {
    "a chain of conditions": """
        def __getattr__(name):
            if name in ("lazy", "other"):
                warnings.warn(f"'{name}' is going.", DeprecationWarning)
                from .core import lazy
                return lazy
            raise AttributeError(name)
        """,
    "a table of modules": """
        _TABLE = {name: ".core" for name in ["lazy"]}
        def __getattr__(name):
            if (module := _TABLE.get(name)) is None:
                raise AttributeError(name)
            return getattr(import_module(module, __name__), name)
        """,
    "one that a function makes": """
        MOVED = {"acme:lazy": "acme.core:lazy"}
        def _make(module):
            def getter(name):
                if f"{module}:{name}" in MOVED:
                    return load(MOVED[f"{module}:{name}"])
                raise ImportError
            return getter
        __getattr__ = _make(__name__)
        """,
    "one that a function installs": """
        def _install(namespace, aliases=None):
            def __getattr__(name):
                try:
                    source = aliases[name]
                except KeyError:
                    raise AttributeError(name)
                return load(source)
            namespace["__getattr__"] = __getattr__
        _install(globals(), aliases={"lazy": ".core"})
        """,
}


@pytest.mark.parametrize("getter", GETTERS.values(), ids=list(GETTERS))
def test_a_getter_serves_the_names_that_its_source_gives(resolver, getter):
    found = resolver({"acme/__init__.py": getter, "acme/core.py": "def lazy(size): ..."})
    lazy = found.python("acme.lazy")
    assert [each.written for each in lazy.signatures] == ["lazy(size)"]
    assert (lazy.deprecation and lazy.deprecation.reason) == ("'lazy' is going." if "warn" in getter else None)
    assert isinstance(found.python("acme.nope"), Absent)


@pytest.mark.parametrize(
    "getter",
    [
        "def __getattr__(name):\n    return getattr(other, name)",
        "T = {}\nT.update(more)\ndef __getattr__(name):\n    return T[name]",
        "def __getattr__(name):\n" + "    if other(): a = 1\n" * 40 + "    return a",
        "__getattr__, __dir__ = lazy_loader.attach(__name__)",
    ],
)
def test_a_getter_that_constants_do_not_decide_leaves_a_name_undecided(resolver, getter):
    assert isinstance(resolver({"acme/__init__.py": getter}).python("acme.any"), Undecidable)


DECLARED = {
    "package.json": json.dumps(
        {"name": "acme", "exports": {".": {"types": "./dist/a.d.ts", "default": "./dist/a.js"}, "./min": "./min.js"}}
    ),
    "dist/a.js": "export function undeclared() {}",
    "dist/a.d.ts": """
        import * as z from "./parts.js";
        export type * from "./parts.js";
        export { z, z as default };
        """,
    "dist/parts.d.ts": """
        import { EventEmitter } from "node:events";
        export interface Base<out T = unknown> { parse(a: T): import("./parts.js").Text<T>; check(): this }
        export interface Text<T> extends Omit<Base<T>, "check"> { size: number }
        export declare const client: Base & { (url: string): Pump };
        export declare class Pump extends EventEmitter { constructor(size: number); private hum; }
        export declare class Fault extends Error {}
        export type Either = Pump | Fault;
        declare function hidden(): void;
        export {};
        """,
}
DECLARED_NAMES = {
    "z.client.parse": "Base.parse", "default.client.check.().parse.().size": "Text.size", "Text.check": "absent",
    "client.().on": "on", "Pump.nope": "absent", "Pump.hum": "?", "Fault.message": "message", "Either.any": "?",
    "hidden": "absent", "undeclared": "?",
}  # fmt: skip


def test_npm_names_resolve_through_the_declarations(resolver):
    found = resolver(DECLARED)
    assert {name: follow(found.npm("acme"), name) for name in DECLARED_NAMES} == DECLARED_NAMES
    assert [type(found.npm(each)) for each in ("acme/dist/parts.js", "acme/min")] == [Absent, Undecidable]
    assert bind_any(found.npm("acme", ["Pump"]).signatures, 0) == Unbound("`size` is required")


SCRIPTS = {
    "package.json": '{"name": "acme"}',
    "index.js": """
        var proto = require("./lib/app");
        exports = module.exports = create;
        function create() { var app = function () {}; mixin(app, proto); return app; }
        exports.Pump = require("./lib/pump");
        exports.built = require("./lib/built");
        """,
    "lib/app.js": "var app = exports = module.exports = {};\napp.use = function (a) {};\n",
    "lib/pump.js": """
        module.exports = Pump;
        function Pump() { this.size = 1; }
        inherits(Pump, require("events"));
        Pump.prototype.start = function () {};
        """,
    "lib/built.js": """
        exports.a = void 0;
        __exportStar(require("./app"), exports);
        var pump_1 = require("./pump");
        Object.defineProperty(exports, "Again", { enumerable: true, get: function () { return pump_1; } });
        """,
}
SCRIPT_NAMES = {
    "default.Pump.().start": "Pump.start", "Pump.().size": "Pump.size", "Pump.().emit": "emit",
    "Pump.().nope": "absent", "().use": "app.use", "built.use": "app.use", "built.Again.().start": "Pump.start",
    "built.a": "absent", "nope": "absent",
}  # fmt: skip


def test_npm_names_resolve_through_commonjs(resolver):
    found = resolver(SCRIPTS)
    assert {name: follow(found.npm("acme"), name) for name in SCRIPT_NAMES} == SCRIPT_NAMES
    assert isinstance(bind_any(found.npm("acme/lib/app", ["use"]).signatures, 5), Bound)


def test_a_method_takes_its_receiver_only_through_its_class(resolver):
    found = resolver({"pump.py": "class P:\n  def f(self, a): ...\n  def __call__(self, b): ..."}).python("pump.P")
    callees = found.member("f"), found.call().member("f"), found.call(), found
    assert [[p.name for p in each.signatures[0].parameters] for each in callees] == [["self", "a"], ["a"], ["b"], []]


def test_a_call_binds_as_python_binds_it(resolver):
    choose = random.Random(7)

    def parameters():
        listed = [name + "=1" * (position >= choose.randint(0, 3)) for position, name in enumerate("a")]
        listed += ["/"] * choose.randint(0, 1) + ["b=1"] * choose.randint(0, 1)
        return [*listed, choose.choice(["*", "*rest"]), choose.choice(["c", "c=1"]), *["**more"] * choose.randint(0, 1)]

    source = "".join(f"def f{n}({', '.join(parameters())}): return locals()\n" for n in range(40))
    found, functions = resolver({"pump.py": source}), {}
    exec(source, functions)
    for n in range(40):
        for _ in range(25):
            positional, keywords = choose.randint(0, 3), choose.sample("abcd", choose.randint(0, 3))
            bound = bind_any(found.python(f"pump.f{n}").signatures, positional, keywords)
            try:
                values = functions[f"f{n}"](*range(positional), **{name: name for name in keywords})
            except TypeError:
                assert isinstance(bound, Unbound), (inspect.signature(functions[f"f{n}"]), positional, keywords)
            else:
                assert {k for k, each in bound.keywords.items() if each.name == "**"} == set(values.get("more", ()))
                assert sum(each.name == "*" for each in bound.positional) == len(values.get("rest", ()))
