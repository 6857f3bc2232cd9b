"""`check` on Python. A line that must be found ends in `# !` if it breaks, `# ?` if it may, `# ~` if deprecated."""

import inspect
import random

import pytest

CASES = {
    "imports and aliases": """
        import acme, acme.core as inner
        import acme.tools  # !
        from acme import (
            connect as dial,
            legacy as old,  # !
            soon,  # ~
        )
        from acme.tools import flush  # !
        again = inner.legacy  # !
        old()  # !
        getattr(acme, "legacy")  # !
        getattr(acme, "legacy", None)
        acme.tools.flush(1)  # !
        dial("a")
    """,
    "a star import": "from acme import *\nlegacy()  # !\nconnect('a')",
    "arguments": """
        from functools import partial
        from acme import connect
        connect("a", timeout=1, port=2, verify=False)
        connect(host="a")  # !
        connect("a", 8080)  # !
        connect("a", proxies={})  # !
        connect(*["a", 8080])  # !
        connect("a", **{"proxies": 1})  # !
        options = dict(proxies=1)
        connect("a", **options)  # !
        options.pop("proxies")
        connect("a", **options)
        partial(connect, proxies=1)  # !
        connect("a", wrong_before=1)
        def forward(*args, **kwargs):
            connect(*args, **kwargs)
    """,
    "instances": """
        from typing import Optional
        import acme
        pump = acme.Pump(1)
        pump.inlet().open(5, True)  # !
        pump.inlet().open(5, wait=True)
        pump.valve.jam()  # !
        pump.level()  # !
        pump.class_name = "mine"  # !
        with acme.Pump(2) as other:
            other.before_start(print)  # !
        def typed(a: acme.Pump, b: "acme.Pump", c: Optional[acme.Pump], d: acme.Pump | None, *e: acme.Pump):
            a.before_start(1)  # !
            b.before_start(1)  # !
            c.before_start(1)  # !
            d.before_start(1)  # !
            e.level()
        def make():
            return acme.Pump(3)
        make().before_start(1)  # !
    """,
    "collections": """
        import typing
        from acme import Pump
        spares: list[Pump] = []
        spares[0].level()  # !
        spares[1:][0].level()  # !
        spares.level()
        def run(pumps: typing.Sequence[Pump], named: dict[str, Pump] | None, sizes: dict[Pump, int]):
            for each in pumps:
                each.level()  # !
            [each.level() for each in named.values()]  # !
            named.get("a").level()  # !
            for key in named:
                key.level()
            sizes[0].level()
        from acme import Pump as Collection
        def generic(pump: Collection[int]):
            pump.level()  # !
    """,
    "subclasses": """
        from acme import Pump
        class Mixin: ...
        class Plain(Mixin, Pump):
            def run(self):
                self.before_start(1)  # !
            def start(self, speed): ...  # ?
        class Own(Pump):
            class_name = "own"  # ?
            class Config:
                orm_mode = True  # ?
            def __init__(self, debug):
                super().__init__(1, debug=debug)  # !
                self.spare = self.inlet()
                print(self.class_name)
            def start(self, *args): ...
        Plain(1, debug=True)  # !
        Own(debug=True).spare.jam()  # !
    """,
    "decorators": """
        import acme
        pump = acme.Pump(1)
        @acme.route  # !
        def view(): ...
        @pump.before_start  # !
        def hook(): ...
    """,
    "names that only look like the package's": """
        from acme import connect, Pump
        import other
        other.legacy()
        print("acme.legacy()", dict(legacy=1))  # acme.legacy()
        def shadowed(connect, items):
            connect(host="a")
            for Pump in items:
                Pump(1, debug=True)
        [connect(host=1) for connect in other.items]
        f = lambda connect: connect(host=1)
        class Holder:
            connect = other.connect
            def run(self):
                self.connect(host=1)
        pump = Pump(1)
        pump = other.Pump()
        pump.level()
    """,
    "guards": """
        import acme
        try:
            from acme import legacy  # ?
        except ImportError:
            legacy = None
        legacy()
        if hasattr(acme, "legacy"):
            acme.legacy()  # ?
        try:
            acme.legacy()  # !
        except OSError:
            pass
    """,
    "guard clauses": """
        import acme, sys
        def probed():
            if not hasattr(acme, "legacy"):
                print("too new")
                return None
            acme.legacy()  # ?
        def by_version():
            if acme.__version__ >= "2":
                raise RuntimeError
            acme.legacy()  # ?
        def by_its_successor(pump: acme.Pump, items):
            for item in items:
                if item is None:
                    continue
                elif getattr(acme, "later", None):
                    continue
                acme.legacy()  # ?
            acme.legacy()  # !
        class Mine(acme.Pump):
            def run(self):
                if hasattr(self, "before_start"):
                    pass
                else:
                    sys.exit(1)
                self.before_start(1)  # ?
    """,
    "what only looks like a guard clause": """
        import acme
        if acme.__version__ < "1":
            raise ImportError("Too old.")
        def f(other):
            if not hasattr(other, "legacy") or not hasattr(acme, "connect"):
                return
            if not hasattr(acme, "legacy"):
                print("no exit")
            acme.legacy()  # !
            acme.soon()  # ~
    """,
    "what only looks like a guard": """
        try:
            from acme import Pump, legacy  # !
        except ImportError:
            raise SystemExit("Install acme.")
        try:
            import acme
        except ImportError:
            acme = None
        if item.conversion or settings["api_version"]:
            acme.legacy()  # !
        IS_OLD = acme.__version__ < "2"
        if IS_OLD:
            acme.legacy()  # ?
        cast(Pump, thing).level()  # !
        def captures(value):
            match value:
                case acme.legacy: ...  # !
                case {"a": acme}: acme.legacy()
    """,
    "a value of unknown class": """
        import acme
        def init(app, pump, other):
            app.before_start(1)  # ?
            pump.start(1)
            other.jam()
    """,
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("releases")
def test_just_the_lines_that_the_upgrade_touches_are_found(check, case):
    check({"main.py": CASES[case]})


@pytest.mark.usefixtures("releases")
def test_values_are_followed_from_file_to_file(check):
    check(
        {
            "src/shop/__init__.py": "from .base import pump",
            "src/shop/base.py": "import acme\nfrom shop import views\npump = acme.Pump(1)\nclass Base(acme.Pump): ...",
            "src/shop/views.py": "from . import base\ndef f():\n    base.Base(1)",
            "src/shop/json.py": "from acme import Pump as dumps",
            "tests/test_a.py": """
                import json, shop.base
                from shop import pump
                pump.level()  # !
                shop.base.Base(1, True)  # !
                json.dumps(1, True)
            """,
        }
    )


def test_keywords_are_followed_to_the_base_and_a_function_that_only_raises_is_gone(add, check, cli):
    subclasses = """
class Number(Field):
    def __init__(self, exact=False, **options):
        super().__init__(**options)

@immutable
class Fixed(Field): ...

class Lenient(Field):
    def __init__(self, **options):
        options.pop("missing", None)
        super().__init__(**options)
"""
    old = "def load(text): ...\nclass Field:\n    def __init__(self, missing=None, name=None): ...\n"
    new = "def load(text):\n    raise RuntimeError\nclass Field:\n    def __init__(self, name=None): ...\n"
    add({"acme/__init__.py": old + subclasses}, version="1.0")
    add({"acme/__init__.py": new + subclasses}, version="2.0")
    code = """
        import acme
        acme.Number(missing=1)  # !
        acme.Number(True, name="a")
        acme.Lenient(missing=1)
        acme.Fixed(missing=1)  # !
        acme.load("a")  # !
    """
    check({"a.py": code})
    assert "`acme.load` now only raises an error" in cli("diff", "acme", "1.0", "2.0").out


@pytest.mark.usefixtures("releases")
def test_valid_syntax_that_the_grammar_rejects_is_read(check):
    code = """
        import acme
        def f(xs):
            "Not code: ( *("
            first, *rest = *[acme.legacy], 1  # !
            xs[1, *(acme.legacy,)]  # !
            acme.connect(*(xs))
            total = (1 +  # (
        acme.legacy)  # !
            return 1, *(acme.legacy(x) for x in xs)  # !
        class Box[T: int = int, *U = *tuple[int], **P = [int]](acme.legacy): ...  # !
    """
    assert check({"a.py": code})["warnings"] == []


def test_a_call_breaks_just_when_python_itself_would_bind_it_otherwise(add, check):
    chance, lines, sides = random.Random(7), ["import acme"], ({}, {})

    def definition(name):
        names = chance.sample("abcd", chance.randint(1, 4))
        required = chance.randint(0, len(names))
        parameters = [each + "=0" * (place >= required) for place, each in enumerate(names)]
        for mark in chance.sample(["*", "/", "", "", ""], 1):
            parameters.insert(chance.randint(mark == "/", len(parameters) - (mark == "*")), mark)
        return f"def {name}({', '.join(filter(None, parameters))}): ..."

    def binding(source, positional, keywords):
        exec(source, functions := {})
        signature = inspect.signature(functions[source[4 : source.index("(")]])
        try:
            bound = signature.bind(*positional, **dict(zip(keywords, keywords, strict=True))).arguments
        except TypeError:
            return None, set()
        return {value: name for name, value in bound.items()}, set(signature.parameters)

    for number in range(1_000):
        name = f"f{number}"
        positional, keywords = list(range(chance.randint(0, 3))), chance.sample("abcd", chance.randint(0, 2))
        sources = (first := definition(name)), chance.choice([first, first.replace("=0", ""), definition(name)])
        (before, old_names), (after, new_names) = (binding(each, positional, keywords) for each in sources)
        pairs = [(before[key], after[key]) for key in before if before[key] != after[key]] if before and after else []
        is_moved = any(was in new_names or now in old_names for was, now in pairs)
        if before is not None and (is_moved or not pairs):  # else it is a parameter that was renamed, or replaced
            sides[0][name], sides[1][name] = sources
            arguments = ", ".join([*map(str, positional), *(f"{each}=1" for each in keywords)])
            lines.append(f"acme.{name}({arguments})" + "  # !" * (after is None or is_moved))
    for version, side in zip(("1.0", "2.0"), sides, strict=True):
        add({"acme.py": "\n".join(side.values())}, version=version)
    assert 30 < len(check({"a.py": "\n".join(lines)})["findings"]) < len(lines) - 30
