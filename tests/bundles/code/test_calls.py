"""One project in ten languages: `Pump.start` calls a function of another file, an inherited method, a constructor,
a method of a typed value and one of a value whose type is unknown. A decoy has the same names elsewhere."""

import re

import pytest

PROJECTS = {
    "go": {
        "base/base.go": "package base\nfunc Prime() {}\ntype Base struct{}\nfunc (b *Base) Check() {}\n"
        "type Valve struct{}\nfunc (v Valve) Open() {}\nfunc (v Valve) SpinUp() {}\n",
        "decoy/decoy.go": "package decoy\nfunc Prime() {}\ntype Decoy struct{}\nfunc (d Decoy) Check() {}\n",
        "pump.go": 'package app\nimport b "example.com/app/base"\ntype Pump struct { b.Base; valve *b.Valve }\n',
        "start.go": 'package app\nimport "example.com/app/base"\nfunc (p *Pump) Start() {\n base.Prime()\n p.Check()\n'
        " _ = base.Valve{}\n p.valve.Open()\n find().SpinUp()\n}\n",
    },
    "java": {
        "Base.java": "package a.base;\npublic class Base { static void prime() {} void check() {} }",
        "Valve.java": "package a.app;\nclass Valve { Valve() {} void open() {} void spinUp() {} }",
        "decoy.java": "package a.decoy;\nclass Decoy { void check() {} void prime() {} }",
        "Pump.java": "package a.app;\nimport a.base.*;\nclass Pump extends Base { Valve valve;\n void start() {\n"
        " Base.prime();\n check();\n new Valve();\n valve.open();\n find().spinUp();\n} }",
    },
    "cpp": {
        "base.h": "namespace a {\nvoid prime();\nclass API Base { void check() {} };\n"
        "template <class T> struct Valve { void open() {} void spinUp() {} };\n"
        "class Pump : public Base { void start(); Valve<int>* valve; };\n}\n",
        "prime.cc": "namespace a { void prime() {} }\n",
        "decoy.cc": "namespace b { void prime() {} struct Decoy { void check() {} }; }\n",
        "a_decoy_test.cc": "namespace a { struct Base {}; }\n",
        "pump.cc": '#include "base.h"\nnamespace a {\nvoid Pump::start() {\n prime();\n check();\n new Valve<int>();\n'
        " valve->open();\n find().spinUp();\n}\n}\n",
    },
    "csharp": {
        "Base.cs": "namespace A.Parts { class Base { static void Prime() {} void Check() {} }\n"
        "class Valve { void Open() {} void SpinUp() {} } }",
        "decoy.cs": "namespace B;\nclass Decoy { void Check() {} void Prime() {} }",
        "Pump.cs": "using A.Parts;\nnamespace A;\nclass Pump : Base { void Start() {\n Base.Prime();\n base.Check();\n"
        " var valve = new Valve();\n valve?.Open();\n Find().SpinUp();\n} }",
    },
    "ruby": {
        "base.rb": "module A\n module Base\n def self.prime; end\n def check; end\n end\n"
        " class Valve\n def open; end\n def spin_up; end\n end\nend\n",
        "decoy.rb": "class Decoy\n def check; end\n def prime; end\nend\n",
        "pump.rb": "module A\n class Pump\n include Base\n def start(other)\n Base.prime\n check\n valve = Valve.new\n"
        " valve.open\n other.spin_up\n end\n end\nend\n",
    },
    "php": {
        "base.php": "<?php namespace A\\Parts;\nfunction prime() {}\nclass Base { function check() {} }\n"
        "class Valve { function open() {} function spinUp() {} }",
        "decoy.php": "<?php namespace B;\nfunction prime() {}\nclass Decoy { function check() {} }",
        "Pump.php": "<?php namespace A;\nuse A\\Parts\\{Base, Valve as Tap};\nclass Pump extends Base {\n"
        " function __construct(private Tap $valve) {}\n function start($other) {\n \\A\\Parts\\prime();\n"
        " $this->check();\n new Tap();\n $this->valve->open();\n $other->spinUp();\n} }",
    },
    "kotlin": {
        "base.kt": "package a.parts\nfun prime() {}\nopen class Base {\n fun check() {}\n}\n"
        "class Valve {\n fun open() {}\n fun spinUp() {}\n}\n",
        "decoy.kt": "package b\nfun prime() {}\nclass Decoy {\n fun check() {}\n}\n",
        "pump.kt": "package a\nimport a.parts.*\nimport a.parts.prime as fill\nclass Pump(val valve: Valve?) : Base()\n"
        "fun Pump.start() {\n fill()\n check()\n Valve()\n valve?.open()\n find().spinUp()\n}\n",
    },
    "swift": {
        "base.swift": "func prime() {}\nclass Base { func check() {} }\n"
        "struct Valve { func open() {}\n func spinUp() {} }\nclass Pump: Base { var valve: Valve? }\n",
        "decoy.swift": "class Decoy { func check() {}\n func prime() {} }\n",
        "pump.swift": "extension Pump { func start() {\n prime()\n check()\n Valve()\n valve?.open()\n"
        " find().spinUp()\n} }\n",
    },
    "scala": {
        "base.scala": "package a\npackage parts\nobject Tools { def prime() = 1 }\ntrait Base { def check() = 1 }\n"
        "class Valve { def open() = 1; def spinUp() = 1 }\n",
        "decoy.scala": "package b\nclass Decoy { def check() = 1; def prime() = 1 }\n",
        "pump.scala": "package a\nimport a.parts.{Base, Valve => Tap}\nimport parts.Tools._\n"
        "class Pump(valve: Tap) extends Base { def start() = {\n prime()\n check()\n new Tap()\n valve.open()\n"
        " find().spinUp()\n} }\n",
    },
}


def named(listing):
    entries = re.findall(r"^acme@1.0 \S+ \(\w+ (\S+)\)( \[guess)?", listing, re.MULTILINE)
    return [name.rpartition(".")[2].lower().replace("_", "") + "?" * bool(guess) for name, guess in entries]


@pytest.mark.parametrize("language", PROJECTS)
def test_calls_cross_files_through_namespaces_bases_and_declared_types(tools_for, language):
    tools = tools_for(PROJECTS[language])
    spelt = str.title if language in ("go", "csharp") else str
    callees = tools.get_callees(f"Pump.{spelt('start')}")
    assert named(callees) == ["prime", "check", "valve", "open", "spinup?"]
    assert "decoy" not in callees
    assert named(tools.get_callers(f"Base.{spelt('check')}")) == named(tools.get_callers("Valve")) == ["start"]
    assert re.search(r"Pump\) (extends|implements) \S*Base", tools.get_impact("Base"))


def test_a_c_call_finds_the_body_and_not_the_static_of_another_file(tools_for):
    tools = tools_for(
        {
            "include/pump.h": "int prime(void);\n#define CHECK(x) (x)\n",
            "a/decoy.c": "static int prime(void) { return 0; }\nstatic void hidden(void) {}\n",
            "b/prime.c": "int prime(void) { return 1; }\n",
            "a/start.c": '#include "pump.h"\nvoid start(void) {\n prime();\n CHECK(1);\n hidden();\n}\n',
        }
    )
    assert re.findall(r"^acme@1.0 (\S+):", tools.get_callees("start"), re.MULTILINE) == ["b/prime.c", "include/pump.h"]


def test_names_from_outside_the_bundle_make_no_edge(tools_for):
    tools = tools_for(
        {
            "errors/errors.go": "package errors\nfunc New() {}\n",
            "a.go": 'package a\nimport "errors"\nfunc run() { errors.New() }\n',
            "A.java": "import java.util.List;\nclass A { void addAll() {} void walk(List<A> all) { all.addAll(); } }",
        }
    )
    assert "none found" in tools.get_callees("run")
    assert "none found" in tools.get_callees("walk")


def test_cycles_of_bases_come_to_an_end(tools_for):
    tools = tools_for({"A.java": "class A extends B { void f() { g(); } }\nclass B extends A {}"})
    assert "(class B) extends A" in tools.get_impact("A", depth=10)


def test_the_number_of_arguments_picks_the_overload(tools_for):
    source = "class A {\n void f() {}\n @B(a = 1, b = 2) void f(Map<K, V> m) {}\n void f(int a, int b) {}\n"
    tools = tools_for({"A.java": source + " void one() { f(null /* m */); }\n void two() { f(1, 2); }\n}"})
    assert [named(tools.get_callers(f"A.java:{line}")) for line in (2, 3, 4)] == [[], ["one"], ["two"]]
    assert named(tools.get_callers("A.f")) == ["one", "two"]


def test_a_mark_is_part_of_a_ruby_name(tools_for):
    tools = tools_for({"a.rb": "class A\n def save; end\n def save!; end\n def run\n save!(1)\n end\nend\n"})
    assert named(tools.get_callees("run")) == ["save!"]
