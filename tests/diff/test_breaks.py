"""What breaks, what only may, and what does not, where it takes more than one definition to tell."""

import json

import pytest

MANIFEST = {"package.json": json.dumps({"name": "acme", "main": "index.js"})}

# A file, its old and new text, and every expected change.
CASES = {
    "a default that keeps its value": (
        "pump.py",
        "import socket\ndef f(a=3600, b=0x10, c='x', d=socket.AF_INET, e=1.0): ...\ndef g(a=5): ...",
        "from socket import AF_INET\n_X = 'x'\n_Y = 6\nclass _C:\n  N = 16\n"
        "def f(a=60 * 60, b=_C.N, c=_X, d=AF_INET, e=1): ...\nY = 6\ndef g(a=Y): ...",
        {"!signature pump.g", "added pump.Y"},
    ),
    "a keyword that the body refuses, and one that it may pass on": (
        "pump.py",
        "def f(*, a=1): ...\ndef g(*, a=1): ...",
        "def f(**rest):\n  a = rest.pop('a', None)\n  if a is not None:\n    raise TypeError('Use b.')\n"
        "def g(**rest): ...",
        {"!signature pump.f", "?signature pump.g"},
    ),
    "a decorator that may take the old calls": (
        "pump.py", "def f(a): ...\ndef g(a): ...", "@renamed(a='b')\ndef f(b): ...\n@deprecated\ndef g(b): ...",
        {"?signature pump.f", "!signature pump.g", "deprecated pump.g"},
    ),
    "a constructor that is now generated or inherited": (
        "pump.py",
        "class _B:\n  def __init__(self, a): ...\nclass P:\n  def __init__(self, _a, b=1): ...\n"
        "class Q(_B):\n  def __init__(self, a): ...\nclass R: ...",
        "class _B:\n  def __init__(self, a): ...\n@dataclass\nclass P:\n  _a: int\nclass Q(_B): ...\n"
        "class R:\n  def __init__(self, a): ...",
        {"!signature pump.P", "moved pump.Q.__init__", "!signature pump.R"},
    ),
    "an alias that is gone, and a function that became one": (
        "pump.py", "def f(a): ...\ng = f\ndef h(a, b): ...", "def f(a): ...\nh = f",
        {"!removed pump.g", "!signature pump.h"},
    ),
    "members that a standard base has": (
        "pump.py", "class P(dict):\n  def get(self, k): ...\n  def own(self): ...", "class P(dict): ...",
        {"!removed pump.P.own"},
    ),
    "a getter that may serve anything": (
        "pump.py", "def f(): ...", "def __getattr__(name):\n  return getattr(other, name)", {"?removed pump.f"},
    ),
    "a getter that refuses the name": (
        "pump.py", "def f(): ...", "def __getattr__(name):\n  if name == 'f':\n    raise ImportError\n  return 1",
        {"!removed pump.f"},
    ),
    "names that are not there at run time": (
        "pump.py",
        "def f(): ...\nif TYPE_CHECKING:\n  Size = int\nif PY2:\n  def old(): ...\nif HAS_C:\n  fast = True",
        "if TYPE_CHECKING:\n  def f(): ...",
        {"!removed pump.f"},
    ),
    "a class that a fallback may replace": (
        "pump.py", "class P:\n  def f(self): ...\nif not ssl:\n  P = None", "class P: ...\nif not ssl:\n  P = None",
        {"!removed pump.P.f"},
    ),
    "a constant that became a function, and a class that became an interface": (
        "index.d.ts",
        "declare const s: (a?: A) => S;\nexport { s as string };\n"
        "export class E extends Error { get message(): S; x: 1 }",
        "export function string(a?: A): S;\nexport interface E extends Error {}",
        {"!removed E.x", "!signature E"},
    ),
    "a namespace that became a module": (
        "index.d.ts",
        "export namespace util { function a(): void; function util(): void }",
        "export * as util from './index';",
        {"!removed util.a"},
    ),
    "a function that a class takes as its method": (
        "pump.py", "class P:\n  def f(self, a): ...", "def _f(self, a): ...\nclass P:\n  f = _f", set(),
    ),
    "a base that a metaclass is called for": (
        "pump.py",
        "_B = abc.ABCMeta('B', (object,), {})\nclass P(_B):\n  size = 1",
        "_B = abc.ABCMeta('B', (object,), {})\nclass P(_B): ...",
        {"!removed pump.P.size"},
    ),
    "a default that a call gives": ("pump.py", "def f(a=make()): ...", "def f(a=other()): ...", {"?signature pump.f"}),
    "names that a module sets on itself": (
        "pump.py", "SIZE = 1", "_it = sys.modules[__name__]\nfor _e in E:\n  setattr(_it, _e.name, 1)",
        {"?removed pump.SIZE"},
    ),
    "members that a type picks and omits": (
        "index.d.ts",
        "interface B { a: 1 }\nexport interface A { a: 1; b: 1; c: 1 }\nexport {};",
        "interface B { a: 1 }\nexport interface A extends Pick<Other, 'b'>, Omit<B, 'a'>, B {}\nexport {};",
        {"?removed A.b", "!removed A.c"},
    ),
    "a parameter of a plain script": (
        "index.js", "exports.f = function (a, b) {}", "exports.f = function (a) {}", {"?signature f"},
    ),
    "a module that can no longer be called": (
        "index.js",
        "module.exports = run;\nfunction run() {}\nrun.sync = function () {};",
        "exports.sync = function () {};",
        {"!removed run"},
    ),
    "a declared function that is now deprecated": (
        "index.d.ts", "export declare function f(): 1;", "/** @deprecated No. */\nexport declare function f(): 1;",
        {"deprecated f"},
    ),
}  # fmt: skip


@pytest.mark.parametrize(("path", "old", "new", "expected"), CASES.values(), ids=list(CASES))
def test_a_change_is_as_certain_as_the_source(change_labels, path, old, new, expected):
    kept = {} if path.endswith(".py") else MANIFEST
    assert change_labels(kept | {path: old}, kept | {path: new}) == expected


def test_declarations_speak_for_the_code_and_a_new_subpath_is_one_change(change_labels):
    def release(*subpaths):
        exports = {".": "./index.js"} | {f"./{each}": f"./{each}.js" for each in subpaths}
        return {"package.json": json.dumps({"name": "acme", "exports": exports})}

    old = {"index.js": "export function f() {}", "index.d.ts": "export function f(): 1;\nexport function g(): 1;"}
    new = {"index.js": "export function f() {}", "index.d.ts": "export {};"}
    new["mini.js"] = "".join(f"export function g{n}() {{}}\n" for n in range(9))
    labels = change_labels(release() | old, release("mini") | new)
    assert labels == {"?removed f", "!removed g", "added acme/mini", "file package.json"}


def test_a_script_that_gains_declarations_is_called_as_before(change_labels):
    old = MANIFEST | {"index.js": "exports.f = function (a) {}"}
    assert change_labels(old, old | {"index.d.ts": "export function f(a: string): void;"}) == set()


def test_a_name_that_only_one_build_has_may_be_gone(change_labels):
    manifest = {"package.json": json.dumps({"name": "acme", "exports": {"import": "./a.mjs", "require": "./a.js"}})}
    old = manifest | {"a.js": "exports.f = 1;\nexports.g = 1;", "a.mjs": "export const f = 1;"}
    assert change_labels(old, old | {"a.js": "exports._h = 1;"}) == {"?removed f", "!removed g"}


def test_only_what_a_python_distribution_installs_is_its_api(change_labels):
    kept = {"PKG-INFO": "Name: acme", "acme/__init__.py": "size = 1"}
    old = {"acme/core.py": "def f(): ...", "release.py": "def g(): ...", "acme/fast.h": "int h(void);"}
    assert change_labels(kept | old, kept) == {"!removed acme.core.f", "file acme/fast.h"}


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("pump.py", "class A0: ...\n" + "".join(f"class A{n + 1}(A{n}): ...\n" for n in range(300)) + "x = 1"),
        ("index.js", "exports.a = " + "{\n..." * 1_500 + "b" + "}" * 1_500 + "\nexports.x = 1"),
        ("index.d.ts", "export " + "declare\t" * 100 + "const a: 1;\nexport interface I { '': 1 }\nexport const x: 1"),
    ],
    ids=["bases", "spreads", "modifiers"],
)
def test_deep_nesting_leaves_the_rest(diff, path, code):
    changes = diff({path: code}, {path: code.rpartition("\n")[0]})
    assert [change["name"].rpartition(".")[2] for change in changes] == ["x"]


def test_a_package_whose_name_ends_in_test_is_no_test(change_labels):
    old = {"src/contest/__init__.py": "def f(): ...", "src/androidTest/A.java": "public class A {}"}
    assert change_labels(old, {"src/contest/__init__.py": "_size = 1"}) == {"!removed contest.f"}


def test_a_removal_gives_every_name_that_is_lost(diff):
    old = {"acme/__init__.py": "from .core import run", "acme/core.py": "def run(): ..."}
    (change,) = diff(old, {"acme/__init__.py": "_size = 1", "acme/core.py": "_size = 1"})
    assert change["names"] == ["acme.run", "acme.core.run"]


def test_a_name_that_only_a_getter_served_can_be_asked_for(diff):
    old = "_stack = 1\ndef __getattr__(name):\n  if name == '_old_stack':\n    return _stack\n  raise AttributeError"
    (change,) = diff({"pump.py": old}, {"pump.py": "size = 1"}, "--symbol", "_old_stack")
    assert (change["kind"], change["name"]) == ("removed", "pump._old_stack")


@pytest.mark.parametrize(
    "code",
    [
        r'def f(): warnings.warn("Use \"g\"" " or \'h\'.", DeprecationWarning)',
        r'@deprecated("Use \"g\" or \'h\'.")' + "\ndef f(): ...",
    ],
)
def test_a_deprecation_reads_as_it_is_printed(diff, code):
    (change,) = diff({"pump.py": "def f(): ..."}, {"pump.py": code})
    assert change["summary"].endswith("""“Use "g" or 'h'.”""")


def test_what_may_break_is_listed_apart(add, cli):
    for version, code in (("1.0", "def f(a): ...\ndef g(): ..."), ("2.0", "def f(*args, **options): ...")):
        add({"pump.py": code}, version=version)
    printed = cli("diff", "acme", "1.0", "2.0").out
    assert "2 changes, 1 breaking, 1 that may break" in printed
    assert printed.index("Breaking: removed") < printed.index("May break: changed signatures")
