"""Changes that look like breaks and are none, each beside one that is."""

import json

import pytest

# A file, its old and new text, and every expected change.
CASES = {
    "another spelling of an annotation": (
        "pump.py",
        "Size = t.Union[int, str]\ndef f(a: Optional[str], b: t.List['Pump'], c: t.Any, d: Union[A, B]) -> t.Dict: ...",
        "Size = str | int\ndef f(a: str | None, b: list[Pump], c: Any, d: B | A) -> dict: ...",
        set(),
    ),
    "another spelling of a literal": (
        "pump.py", "def f(a=u'', b=10000): ...\ndef g(b=10000): ...", "def f(a='', b=10_000): ...\ndef g(b=1_000): ...",
        {"!signature pump.g"},
    ),
    "the parameters of special methods that Python calls by position": (
        "pump.py",
        "class P:\n  def __getitem__(self, k): ...\n  def __eq__(self, a): ...\n  def __call__(self, a): ...\n"
        "  def __contains__(self, a): ...",
        "class P:\n  def __getitem__(self, key): ...\n  def __eq__(self, a, /): ...\n  def __call__(self, b): ...\n"
        "  def __contains__(self, a, b): ...",
        {"signature pump.P.__getitem__", "!signature pump.P.__call__", "!signature pump.P.__contains__"},
    ),
    "valid syntax that the grammar rejects": (
        "pump.py", "def f(a): ...\ndef g(): ...\ndef h(): ...", "def f(a):\n  return 1, *(a)\ndef g(): ...",
        {"!removed pump.h"},
    ),
    "a receiver of any name": (
        "pump.py",
        "class P:\n    def f(me, a): ...\n    @staticmethod\n    def g(me): ...",
        "class P:\n    def f(self, a): ...\n    @staticmethod\n    def g(it): ...",
        {"!signature pump.P.g"},
    ),
    "attributes that are set in another way": (
        "pump.py",
        "class P:\n  def __init__(self):\n    self.a = {}\n    self.b = 1\n    self.c = 2",
        "class P:\n  def __init__(self):\n    self.a: dict[\n      A, B\n    ] = {}\n  def _go(self):\n    self.b = 1",
        {"!removed pump.P.c"},
    ),
    "what only a script or Python 2 had": (
        "pump.py",
        "class P:\n  def __nonzero__(self): ...\nif __name__ == '__main__':\n  port = 1\n\n  host = 2\nsize = 3",
        "class P: ...",
        {"!removed pump.size"},
    ),
    "async under a new decorator": (
        "pump.py", "def f(): ...\ndef g(): ...", "@either_way\nasync def f(): ...\nasync def g(): ...",
        {"!signature pump.g"},
    ),
    "a lost base is no heir": (
        "pump.py", "class B:\n  def f(self): ...\nclass P(B): ...", "class B:\n  def f(self): ...\nclass P: ...",
        {"!removed pump.P.f", "signature pump.P"},
    ),
    "an interface that became a type": (
        "index.d.ts",
        "export interface A {\n a: number;\n b: number;\n}\nexport interface B { a: number }",
        "export type A = {\n a: number;\n}\nexport type B = Omit<A, 'b'>;",
        {"annotation A", "annotation B", "!removed A.b"},
    ),
    "an overload that was split": (
        "index.d.ts",
        "export function f(a?: A | B, b?: B): void;\nexport function g(a?: A, b?: B): void;",
        "export function f(a?: A): void;\nexport function f(a: B, b: B): void;\n"
        "export function g(a: A): void;\nexport function g(a: B, b: B): void;",
        {"signature f", "!signature g"},
    ),
    "names of Go's results, and a field that became a method": (
        "pump.go",
        "package pump\nfunc F() (names []string, err error) {}\ntype P struct { Size int }",
        "package pump\nfunc F() ([]string, error) {}\ntype P interface { Size() int }",
        {"!signature pump.P", "!signature pump.P.Size"},
    ),
    "a Go program": ("build.go", "package main\nfunc Run() {}", "package main\nfunc main() {}", set()),
    "C names in parentheses, and a function that became a macro": (
        "pump.h",
        "API int (start) (P *p);\nAPI void *(make) (P *p, int n);\nAPI int (stop) (P *p);\n",
        "API int (start) (P *p, int n);\n#define make(P,s) other(P,s,1)\n#define stop(p,q) 0\n",
        {"!signature start", "!signature stop"},
    ),
    "a trait that is now derived, and Self": (
        "src/lib.rs",
        "pub struct P;\nimpl Hash for P { fn hash(&self) {} }\nimpl P { pub fn new() -> P {} }\n"
        "pub struct Q;\nimpl Hash for Q { fn hash(&self) {} }",
        "#[derive(Hash)]\npub struct P;\nimpl P { pub fn new() -> Self {} }\npub struct Q {}",
        {"!signature Q"},
    ),
}  # fmt: skip


@pytest.mark.parametrize(("path", "old", "new", "expected"), CASES.values(), ids=list(CASES))
def test_only_what_a_caller_would_notice_breaks(change_labels, path, old, new, expected):
    assert change_labels({path: old}, {path: new}) == expected


def test_a_trait_may_be_implemented_in_another_file(change_labels):
    shown = "impl Display for P { fn fmt(&self) {} }"
    new = {"src/lib.rs": "mod display;\npub struct P {}", "src/display.rs": shown}
    assert change_labels({"src/lib.rs": f"pub struct P;\n{shown}"}, new) == set()


def test_what_stands_beside_a_package_under_src_is_not_part_of_it(change_labels):
    old = {"src/acme/__init__.py": "def start(): ...", "testserver/__init__.py": "def serve(): ..."}
    assert change_labels(old, {"src/acme/__init__.py": "_size = 1"}) == {"!removed acme.start"}


@pytest.mark.parametrize(
    ("manifest", "inner"),
    [
        ({}, set()),
        ({"main": "./index.js"}, set()),
        ({"exports": {".": {"default": "./index.js"}}}, set()),
        ({"exports": {".": "./index.js", "./*": "./lib/*.js"}}, {"!removed acme/b.inner"}),
        ({"main": "dist/unbuilt.js"}, {"!removed inner"}),
    ],
)
def test_package_json_says_which_files_are_internal(change_labels, manifest, inner):
    kept = {
        "package.json": json.dumps({"name": "acme", **manifest}),
        "index.js": "module.exports = require('./lib/a');",
    }
    old = {"lib/a.js": "exports.start = function () {}", "lib/b.js": "exports.inner = function () {}"}
    assert change_labels(kept | old, kept | {"lib/a.js": "exports._x = 1"}) == {"!removed start", *inner}


def test_a_removal_says_when_a_new_base_may_make_up_for_it(diff):
    (change,) = diff({"pump.py": "class P:\n  def get(self): ..."}, {"pump.py": "class P(other.Table): ..."})
    assert (change["breaking"], change["maybe"]) == (False, True)
    assert change["summary"] == "The method `pump.P.get` is no longer defined, but its base `other.Table` may have it."


def test_the_root_comes_first_and_a_module_that_is_gone_is_one_change(diff):
    many = "".join(f"def f{n}(): ...\n" for n in range(9))
    old = {"acme/__init__.py": "def zero(): ...", "acme/compat.py": many}
    new = {"acme/__init__.py": "_size = 1"}
    root, module = diff(old, new)
    assert (root["name"], module["name"], module["breaking"]) == ("acme.zero", "acme.compat", True)
    assert module["summary"].startswith("9 names of `acme.compat` were removed: `f0`, `f1`,")
    assert [change["name"] for change in diff(old, new, "--symbol", "f8")] == ["acme.compat.f8"]


def test_a_parameter_can_be_asked_for(diff):
    (change,) = diff({"pump.py": "def f(a, old_way=1): ..."}, {"pump.py": "def f(a): ..."}, "--symbol", "old_way")
    assert change["summary"] == "`pump.f`: the parameter `old_way` was removed."


def test_a_changelogs_summary_has_no_bare_numbers_or_addresses(diff):
    notes = "2.0\n---\n\n- Follow :pep:`8`. :pr:`5264`, :issue:`12`\n- Stop it (`#7 <https://example.org/7>`__).\n"
    changes = diff({"CHANGES.rst": "1.0\n---\n"}, {"CHANGES.rst": notes})
    assert [change["summary"] for change in changes] == ["Follow pep 8.", "Stop it (#7)."]
