import pickle
import random

import pytest

from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.code.parsing import MAX_NESTING, parse
from sempkg_agent.bundles.documents import Document
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.server.page.highlighting import highlighted_lines

# A source, and its symbols. In each, `run` alone is documented.
CASES = {
    "a.go": (
        "package a\ntype P[T any] struct { x, y int // trailing\n z int }\nconst (\n A = 1\n)\n"
        "// Runs it.\nfunc (p *P[T]) run() { var v int }\ntype I interface { Go() }\n",
        "struct a.P, field a.P.x, field a.P.y, field a.P.z, constant a.A, method a.P.run, interface a.I, method a.I.Go",
    ),
    "A.java": (
        "package a.b;\nclass P { int x, y; P() {}\n/** Runs it. */\n@Override void run() { int v; }\n"
        "void go(int a) {} void go() {} record R(int z) {} }",
        "class a.b.P, field a.b.P.x, field a.b.P.y, method a.b.P.constructor, method a.b.P.run, method a.b.P.go, "
        "method a.b.P.go, class a.b.P.R, property a.b.P.R.z",
    ),
    "a.c": (
        "#define MAX 1\n#define MIN(a) a\ntypedef struct s { int (*cb)(int); } S, *PS;\n"
        "typedef struct {\n A_FIELDS\n B_FIELDS\n int x;\n C_FIELDS\n} T;\n"
        "\n"
        "API int CALL old OF((int a));\n/* Runs it. */\nAPI char **run(void) {\n#if A\n if (a) {\n#else\n if (b) {\n"
        "#endif\n int v; } }\nint last(a)\n char *a;\n{ }\n#if 0\nint never;\n#endif\n",
        "constant MAX, function MIN, type_alias S, type_alias PS, struct s, field s.cb, struct T, field T.x, "
        "function old, function run, function last",
    ),
    "a.h": (
        "namespace a::b {\nclass API P final : Q {\n P();\n ~P() NOEXCEPT override;\n"
        " bool operator==(P&) const NOEXCEPT;\n"
        " int x GUARDED_BY(m);\n friend void f();\n};\n/// Runs it.\ntemplate <class T>\nT& R<T>::run() { T v(w); }\n"
        "P::P() {}\n}\n",
        "class a.b.P, method a.b.P.constructor, method a.b.P.~P, method a.b.P.operator==, field a.b.P.x, "
        "method a.b.R.run, method a.b.P.constructor",
    ),
    "A.cs": (
        "namespace A.B;\nclass P\n#if X\n : I\n#endif\n{ int x, y; int Z { get; } P() {}\n"
        "/// <summary>Runs it.</summary>\n[Test] void run() { int v; } }",
        "class A.B.P, field A.B.P.x, field A.B.P.y, property A.B.P.Z, method A.B.P.constructor, method A.B.P.run",
    ),
    "a.rb": (
        "module A::B\n class P\n  # Runs it.\n  def self.run; v = 1; end\n  attr_reader :x, :y\n  MAX = 1\n"
        "  class << self\n   def ok?; end\n  end\n  def ==(o); end\n end\nend\n",
        "module A.B, class A.B.P, method A.B.P.run, property A.B.P.x, property A.B.P.y, constant A.B.P.MAX, "
        "method A.B.P.ok?, method A.B.P.==",
    ),
    "a.php": (
        "<p><?php namespace A\\B;\ntrait P { const MAX = 1; public $x;\n/**\n * Runs it.\n */\nfunction run() {} }\n"
        "namespace C;\nfunction f() {}",
        "trait A.B.P, constant A.B.P.MAX, field A.B.P.x, method A.B.P.run, function C.f",
    ),
    "a.kt": (
        "package a\nclass P(val x: Int, y: Int) {\n companion object {\n  fun make() = 1\n }\n}\n"
        "/** Runs it. */\nfun <T> List<T>.run() {\n val v = 1\n}\nenum class E { A }\n",
        "class a.P, property a.P.x, method a.P.make, method a.List.run, enum a.E, enum_member a.E.A",
    ),
    "a.swift": (
        "struct P { var x = 1\n init() {}\n static func == (a: P, b: P) -> Bool { true } }\n"
        "extension P.Q {\n /// Runs it.\n func run() -> Int { let v = 1 }\n}\nenum E { case a, b }\n",
        "struct P, property P.x, method P.init, method P.==, method P.Q.run, enum E, enum_member E.a, enum_member E.b",
    ),
    "a.scala": (
        "package a\npackage b\ncase class P(x: Int) { def this() = this(1) }\n"
        "object O {\n /** Runs it. */\n def run = { val v = 1 }\n def +(a: Int) = a\n}\n",
        "class a.b.P, property a.b.P.x, method a.b.P.constructor, class a.b.O, method a.b.O.run, method a.b.O.+",
    ),
}


def parsed(file, text):
    return parse(Document(file, "", text))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("file", CASES)
def test_symbols_have_qualified_names_and_their_comments(file, line_end):
    source, expected = CASES[file]
    found = parsed(file, source.replace("\n", line_end))
    assert ", ".join(f"{symbol.kind} {symbol.dotted_name}" for symbol in found.symbols) == expected
    assert {symbol.name: symbol.docstring for symbol in found.symbols if symbol.docstring} == {"run": "Runs it."}
    assert "{" not in next(symbol.signature for symbol in found.symbols if symbol.name == "run")
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize("file", CASES)
def test_a_syntax_error_costs_only_what_it_touches(file):
    source, _ = CASES[file]
    assert "run" in [symbol.name for symbol in parsed(file, f"{source}\n) ] @ = (\n").symbols]


def test_damaged_files_give_symbols_that_lie_within_them(add):
    chance, files = random.Random(1), {}
    for file, (source, _) in CASES.items():
        for number in range(25):
            cut, to = sorted(chance.choices(range(len(source)), k=2))
            files[f"{number}/{file}"] = source[:cut] + chance.choice(["", "{", "é(", '"', "::"]) + source[to:]
    for file, text in files.items():
        assert all(
            s.name and 1 <= s.start_line <= s.end_line <= text.count("\n") + 1 for s in parsed(file, text).symbols
        )
    add(files)


def test_deep_nesting_is_cut_off():
    assert len(parsed("A.java", "class A {\n" * 20_000 + "}\n" * 20_000).symbols) == MAX_NESTING


@pytest.mark.parametrize("file", CASES)
def test_each_language_is_highlighted(file):
    assert "t-keyword" in "".join(highlighted_lines(CASES[file][0], language_of(file).name))


def test_tests_are_told_from_code():
    tests = "a_test.go PumpTest.java PumpTests.cs a_spec.rb spec/helper.rb test_a.rb PumpTest.php PumpTest.kt"
    tests += " PumpSpec.scala Tests/A.swift PumpTests/A.swift a_unittest.cc test-tcp.c A.Tests/B.cs src/jvmTest/A.kt"
    code = "Latest.java Contest.cs TypeSpec.kt attest.go Test.java"
    assert [path for path in f"{tests} {code}".split() if role_of(path, "code") is Role.TEST] == tests.split()
