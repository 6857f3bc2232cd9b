"""In each language: one symbol goes, one comes, one needs another argument, one is deprecated, and one is private."""

import pytest

from sempkg_agent.bundles.code.languages import LANGUAGES, dialect_of
from sempkg_agent.diff.tokens import tokens_of

# A path, the frame of its file, then a public function, a private one, a parameter, and a mark of deprecation.
SHAPES = [
    ("pump.ts", "export class Pump {\n%s\n}",
     "NAME(ARGS): void {}", "private NAME() {}", "@: number", "/** @deprecated */"),
    ("src/lib.rs", "pub struct Pump;\nimpl Pump {\n%s\n}",
     "pub fn NAME(&self, ARGS) {}", "fn NAME() {}", "@: Map<u8, u8>", "#[deprecated]"),
    ("pump.go", "package pump\ntype Pump struct{}\n%s",
     "func (p *Pump) NAME(ARGS) error { return nil }", "func xNAME() {}", "@ []int", "// Deprecated: no."),
    ("src/main/java/com/example/Pump.java", "package com.example;\npublic class Pump {\n%s\n}",
     "public void NAME(ARGS) {}", "void NAME() {}", "final Map<K, V> @", "@Deprecated"),
    ("pump.h", "%s",
     "int NAME(ARGS);", "int _NAME(void);", "const char *@", "__attribute__((deprecated))"),
    ("pump.hpp", "namespace acme {\nclass Pump {\n%s\n};\n}",
     "public:\nMARK\nint NAME(ARGS) const;", "private: int NAME();", "std::map<int, int>& @", "[[deprecated]]"),
    ("Pump.cs", "namespace Acme;\npublic class Pump {\n%s\n}",
     "public void NAME(ARGS) {}", "internal void NAME() {}", "int @", '[Obsolete("No.")]'),
    ("lib/pump.rb", "module Acme\nclass Pump\n%s\nend\nend",
     "def NAME(ARGS)\nend", "private\ndef NAME\nend", "@", "# @deprecated No."),
    ("Pump.php", "<?php\nclass Pump {\n%s\n}",
     "public function NAME(ARGS): void {}", "private function NAME() {}", "int $@", "/** @deprecated */"),
    ("Pump.kt", "class Pump {\n%s\n}",
     "fun NAME(ARGS): Int = 1", "private fun NAME() {}", "@: Int", '@Deprecated("No.")'),
    ("Pump.swift", "public class Pump {\n%s\n}",
     "public func NAME(ARGS) -> Int { 1 }", "func NAME() {}", "@: Int", "@available(*, deprecated)"),
    ("Pump.scala", "class Pump {\n%s\n}",
     "def NAME(ARGS): Int = 1", "private def NAME(): Int = 1", "@: Map[K, V]", '@deprecated("No.")'),
]  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape[0].rpartition(".")[2])
def test_every_language_tells_the_same_story(diff, shape):
    path, frame, public, private, parameter, deprecated = shape

    def function(name, *names, gap=" ", mark=""):
        arguments = f",{gap}".join(parameter.replace("@", each) for each in names)
        code = (public if "MARK" in public else f"MARK\n{public}").replace("MARK", mark)
        return code.replace("NAME", name).replace("ARGS", arguments)

    old = [function("Gone", "a"), function("Grown", "a"), function("Aged", "a"), function("Same", "a", "b")]
    new = [function("Fresh", "a"), function("Grown", "a", "b"), function("Aged", "a", mark=deprecated)]
    new += [function("Same", "a", "b", gap="\n    "), private.replace("NAME", "Inner")]
    changes = diff({path: frame % "\n".join([*old, private.replace("NAME", "Hidden")])}, {path: frame % "\n".join(new)})
    assert [(c["kind"], c["breaking"], c["name"].rpartition(".")[2]) for c in changes] == [
        ("removed", True, "Gone"),
        ("signature", True, "Grown"),
        ("deprecated", False, "Aged"),
        ("added", False, "Fresh"),
    ]
    assert changes[1]["summary"].replace("$", "").endswith(": the required parameter `b` was added.")


def test_every_parsed_language_has_a_lexer():
    for language in LANGUAGES:
        assert list(tokens_of("f( a )", dialect_of("x" + language.suffixes[0]))) == ["f", "(", "a", ")"]


def test_in_java_types_bind_and_names_do_not(diff):
    def release(*methods):
        return {"Pump.java": "public class Pump {\n" + "".join(f"public void {m} {{}}\n" for m in methods) + "}"}

    old = release("fill(int a)", "fill(String a)", "fill(long a)", "size(int a)", "name(int a)", "stop()")
    new = release("fill(long a)", "fill(int a)", "size(long a)", "name(int b)", "stop()", "stop(int a)")
    assert [(change["breaking"], change["summary"]) for change in diff(old, new)] == [
        (True, "`Pump.fill`: the overload `fill(String a)` was removed."),
        (True, "`Pump.size`: the type of `a` changed from `int` to `long`."),
        (False, "`Pump.name`: the parameter `a` was renamed to `b`."),
        (False, "`Pump.stop`: the overload `stop(int a)` was added."),
    ]


def test_constructors_and_bodies_outside_their_class(diff):
    java = "public class Pump { public Pump(int a%s) {} }"
    header = "class Fan {\npublic:\n  void spin(ns::Env%s);\nprivate:\n  void hum(int a%s);\n};\n"
    header += "inline void Fan::hum(int a%s) {}\nnamespace detail { void f(int a%s); }\n"
    old, new = ({"Pump.java": java % more, "fan.hpp": header.replace("%s", more)} for more in ("", ", int b"))
    assert [change["summary"] for change in diff(old, new)] == [
        "`Fan.spin`: the required parameter `b` was added.",
        "`Pump.constructor`: the required parameter `b` was added.",
    ]


def test_a_java_method_may_move_to_a_base_in_another_file(change_labels):
    old = {"Pump.java": "public class Pump extends Base { public void stop() {} }", "Base.java": "public class Base {}"}
    new = {"Pump.java": "public class Pump extends Base {}", "Base.java": "public class Base { public void stop() {} }"}
    assert change_labels(old, new) == {"moved Pump.stop", "added Base.stop"}


def test_a_go_package_is_its_folder(change_labels):
    kind, method = "type Pump struct{}\n", "func (p Pump) Start(a, b int) {}\n"
    old = {"a.go": f"package p\n{kind}{method}func Run() {{}}\n", "internal/x.go": "package x\nfunc X() {}\n"}
    new = {"a.go": f"package p\n{kind}", "b.go": "package p\nfunc (q Pump) Start(a int, b int) {}\nfunc Run() {}\n"}
    assert change_labels(old, new) == set()


def test_javascript_offers_what_it_exports(change_labels):
    old = {
        "index.js": "export { run } from './a.js';\n",
        "a.js": "export function run(a) {}\nfunction local() {}\nconst sum = x => x;\nexport { sum };\n",
        "b.js": "function Pump() {}\nPump.prototype.stop = function () {};\nmodule.exports = Pump;\n",
        "c.js": "function one() {}\nfunction two() {}\nmodule.exports = { one, two };\n",
        "dist/bundle.js": "export function built() {}\n",
    }
    new = {
        "index.js": "export { run } from './run.js';\n",
        "run.js": "export const run = (a, b) => {};\n",
        "a.js": "export const sum = (x) => x\n",
        "b.js": "function Pump() {}\nmodule.exports = Pump;\n",
        "c.js": "function one() {}\nfunction two() {}\nmodule.exports = { one };\n",
    }
    assert change_labels(old, new) == {"!moved run", "signature run", "!removed Pump.stop", "!removed two"}


def test_a_package_of_built_files_alone_is_compared_by_them(change_labels):
    old = {"dist/index.d.ts": "export declare function run(a: string, b?: number): void;\n"}
    assert change_labels(old, {"dist/index.d.ts": "export declare function run(a: string, b: number): void;\n"}) == {
        "!signature run"
    }


def test_rust_offers_a_private_modules_items_only_by_reexport(change_labels):
    root = {"src/lib.rs": "mod inner;\npub use inner::{\n    shown,\n};\n"}
    old, new = ({"src/inner.rs": f"pub fn shown({a}) {{}}\npub fn unseen({a}) {{}}\n"} for a in ("", "a: u8"))
    assert change_labels(root | old, root | new) == {"!signature shown"}
