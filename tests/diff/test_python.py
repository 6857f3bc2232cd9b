import random

import pytest

# Old parameters, new parameters, whether that breaks a caller, and what the summary says.
SIGNATURES = [
    ("a, b", "a", True, "the parameter `b` was removed"),
    ("a, size", "a, length", True, "`size` was renamed to `length`"),
    ("size, /", "length, /", False, "`size` was renamed to `length`"),
    ("a", "a, b", True, "the required parameter `b` was added"),
    ("a", "a, *, b=1", False, "the optional parameter `b` was added"),
    ("a, b=1", "a, b", True, "`b` is now required"),
    ("a, b", "a, b=1", False, "`b` is now optional"),
    ("a, b", "b, a", True, "`a`, `b` changed position"),
    ("a=1, c=3", "a=1, b=2, c=3", True, "`c` changed position"),
    ("a, b=1", "a, *, b=1", True, "`b` is now keyword-only"),
    ("a", "a, /", True, "`a` is now positional-only"),
    ("mode='r, w'", "mode='a'", True, "the default of `mode` changed from `'r, w'` to `'a'`"),
    ("sep=' '", "sep=''", True, "the default of `sep` changed"),
    ("a, **options", "a", True, "`**kwargs` was removed"),
    ("*, a=1, **options", "**options", False, "`a` is now among the remaining arguments"),
    ("params: Callable[..., int]", "params: Callable", False, "the type of `params` changed"),
    ("a: Optional[int] = None", "a: int | str = None", False, "from `int | None` to `int | str`"),
    ("*args, **options", "host, port=1", False, "`*args` and `**kwargs` gave way to `host`, `port`"),
    ("**options", "a, /", True, "the required parameter `a` was added"),
    ("wait=_Default", "wait=_NO_WAIT", False, "the default of `wait` changed"),
    ("wait=None", "wait=core.Undefined", False, "the default of `wait` changed"),
    ("wait=default_wait", "wait=DEFAULT_WAIT", False, "the default of `wait` changed"),
    ("mode=Mode.FAST", "mode=Mode.SAFE", True, "the default of `mode` changed"),
]


def test_each_change_of_a_signature_is_named(diff):
    old, new = ("".join(f"def f{n}({row[side]}): pass\n" for n, row in enumerate(SIGNATURES)) for side in (0, 1))
    changes = {change["name"]: change for change in diff({"pump.py": old}, {"pump.py": new})}
    for number, (*_, breaking, expected_text) in enumerate(SIGNATURES):
        change = changes[f"pump.f{number}"]
        assert (change["breaking"], expected_text in change["summary"]) == (breaking, True), change["summary"]
        assert change["old"]["start_line"] == change["new"]["start_line"] == number + 1


def test_no_layout_is_a_change(diff):
    def module(seed):
        choose = random.Random(seed).choice

        def gap():
            return choose(["", " ", "\n        ", "  # a note, (with=brackets\n    "])

        def text(word):
            return (quote := choose("'\"")) + word + quote

        def listed(*items):
            return gap() + f",{gap()}".join(items) + choose(["", ","]) + gap()

        def annotation(is_quotable):
            return choose(["Pump", text("Pump")]) if is_quotable else "Pump"

        return "".join(
            f"LIMITS{n} = [{listed(text('low'), '2')}]\n"
            f"def f{n}({listed('a', f'b:{gap()}' + annotation(n != 7), '*', f'c={gap()}' + text('x'))})"
            f"{choose(['->', ' -> '])}dict[{listed('str', 'int')}]:\n    return g({listed('a', text('y'))})\n"
            for n in range(60)
        )

    assert diff({"pump.py": module(1)}, {"src/pump.py": module(2)}) == []
    assert diff({"pump.py": module(3)}, {"pump.py": module(4)}, "--symbol", "f7") == []


def test_only_what_is_public_counts(change_labels):
    gone = "def gone(): pass\n"
    hidden = ["tests/a.py", "examples/b.py", "docs/conf.py", "setup.py", "acme/_vendor/c.py", "acme/_impl.py"]
    shown = ["acme/plain.py", "acme/test/client.py", "acme/app_config.py"]
    old = {
        **dict.fromkeys([*hidden, *shown], gone),
        "acme/__init__.py": "import os\nfrom typing import Any\nfrom ._core import *\nfrom markup import escape\n",
        "acme/_core.py": "__all__ = ['listed']\ndef listed(): pass\ndef unlisted(): pass\n",
        "acme/kept.py": "T = TypeVar('T')\ndef _helper(): pass\ndef outer():\n    def inner(): pass\n",
    }
    new = {"acme/__init__.py": "from ._core import *\n", "acme/_core.py": "#\n", "acme/kept.py": "def outer(): pass\n"}
    names = ["listed", "escape", "plain.gone", "test.client.gone", "app_config.gone"]
    assert change_labels(old, new) == {f"!removed acme.{name}" for name in names}


def test_a_change_behind_an_unchanged_export_is_found(change_labels):
    same = {"acme/__init__.py": "from ._a import run\n", "acme/fan.py": "from ._b import Base\nclass Fan(Base): pass\n"}
    old = {"acme/_a.py": "def run(a): pass\n", "acme/_b.py": "class Base:\n    def spin(self): pass\n"}
    new = {"acme/_a.py": "def run(): pass\n", "acme/_b.py": "class Base: pass\n"}
    assert change_labels(same | old, same | new) == {"!signature acme.run", "!removed acme.fan.Fan.spin"}


def test_what_moved_is_not_removed(change_labels):
    old = {
        "acme/__init__.py": "from .app import App, run\n",
        "acme/app.py": """
            class App(dict):
                def route(self, rule): pass
                def get(self, key): return super().get(key)
                def __repr__(self): return "App"
                @property
                def n(self): return 1
            def run(): pass
            """,
        "acme/tools.py": "class Wrench:\n    def turn(self): pass\n    def drop(self): pass\n",
    }
    new = {
        "src/acme/__init__.py": "from .app import App\nfrom .running import run\n",
        "src/acme/app.py": "from ._base import Base\nclass App(Base):\n    def __init__(self):\n        self.n = 1\n",
        "src/acme/_base.py": "class Base(dict):\n    def route(self, rule): pass\n",
        "src/acme/running.py": "def run(): pass\n",
        "src/acme/kit/tools.py": "class Wrench:\n    def turn(self): pass\n",
    }
    assert change_labels(old, new) == {
        "moved acme.App.route",
        "!moved acme.app.run",
        "!moved acme.tools.Wrench",
        "!removed acme.tools.Wrench.drop",
    }


def test_members_fold_into_their_class_until_asked_for(change_labels):
    old = {"pump.py": "class Pump:\n    def start(self): pass\n"}
    new = {"pump.py": "class Fan:\n    def spin(self): pass\n"}
    assert change_labels(old, new) == {"!removed pump.Pump", "added pump.Fan"}
    assert change_labels(old, new, "--symbol", "Pump.start") == {"!removed pump.Pump.start"}


def test_overloads_only_annotate(change_labels):
    body = "def read(size=None): pass\n"
    first, second = "@overload\ndef read() -> str: ...\n", "@overload\ndef read(size: int) -> bytes: ...\n"
    assert change_labels({"io.py": first + second + body}, {"io.py": first + body}) == {"annotation io.read"}
    assert change_labels({"io.pyi": first + second}, {"io.pyi": first}) == {"!signature io.read"}


DEPRECATIONS = {
    '@util.deprecated_method(replacement="g")\ndef f(a): pass': "is now deprecated: “Replacement: `g`.”",
    '@deprecate_func("2.0", "Slow.", alternative=b.g)\ndef f(a): pass': "deprecated: “Replacement: `b.g`. Slow.”",
    '@deprecated(since="2.0", replacement=None, reason="Use g.")\ndef f(a): pass': "is now deprecated: “Use g.”",
    '@deprecatedFunction\n@route("/use")\ndef f(a): pass': "is now deprecated.",
    '@deprecated_keyword("b", "a")\ndef f(a): pass': "Some uses of",
    "@silence_deprecated_calls\ndef f(a): pass": None,
    '@deprecated("Use g.")\ndef f(a): pass': "is now deprecated: “Use g.”",
    'def f(a):\n    """Do.\n\n    .. deprecated:: 2.0\n        Use g.\n    """': "is now deprecated: “Use g.”",
    'def f(a):\n    warnings.warn("Use " "g.", DeprecationWarning)': "is now deprecated: “Use g.”",
    'def f(a):\n    if a:\n        warn("No a.", RemovedInAcme30Warning)': "Some uses of",
    'def f(a):\n    # warn("deprecated")\n    warnings.warn("Slow.", UserWarning)': None,
}


@pytest.mark.parametrize(("code", "expected_text"), DEPRECATIONS.items())
def test_a_deprecation_is_reported_once(diff, code, expected_text):
    changes = diff({"pump.py": "def f(a): pass"}, {"pump.py": code})
    assert [(c["kind"], expected_text in c["summary"]) for c in changes] == (
        [("deprecated", True)] if expected_text else []
    )
    assert diff({"pump.py": code}, {"pump.py": code + "\n    # more\n"}) == []


def test_a_name_that_a_module_still_serves_is_deprecated(change_labels):
    served = 'def __getattr__(name):\n    if name == "Old":\n        warn("Old is going.", DeprecationWarning)\n'
    assert change_labels({"pump.py": "class Old: pass\n"}, {"pump.py": served}) == {"deprecated pump.Old"}


def test_cycles_and_syntax_errors_leave_the_rest(change_labels):
    same = {
        "acme/__init__.py": "from .a import *\nfrom .b import *\n",
        "acme/b.py": "from .a import *\nclass B(A): pass\n",
    }
    cycle = "from .b import *\nclass A(B): pass\n"
    new = {"acme/a.py": cycle + "print 'old'\n"}
    assert change_labels(same | {"acme/a.py": cycle + "def gone(): pass\n"}, same | new) == {"!removed acme.gone"}
