"""`check` on JavaScript and TypeScript, with lines marked as in test_python.py."""

import json

import pytest

MANIFEST = json.dumps({"name": "@corp/acme", "main": "index.js", "types": "index.d.ts"})
OLD = """
export function connect(host: string, port?: number): Pump;
export function legacy(): void;
export function soon(): void;
export function trim(a: string, b?: string): void;
export function open(): Promise<Pump>;
export class Signal<T> { send(value?: T): void }
export interface Options { size: number }
export class Pump { constructor(size?: number); start(): this; beforeStart(): void; }
"""
NEW = """
export function connect(host: string, port: number): Pump;
export function later(): void;
/** @deprecated Use `later` instead. */
export function soon(): void;
export function trim(a: string): void;
export function open(): Promise<Pump>;
export class Signal<T> { send(value: T): void }
export class Pump { constructor(size: number); start(): this; }
"""

CASES = {
    "a.ts": """
        import * as acme from "@corp/acme";
        import { connect as dial, Pump, trim } from "@corp/acme";
        import { legacy } from "@corp/acme"; // !
        import type { Options } from "@corp/acme"; // !
        import { soon } from "@corp/acme"; // ~
        dial("a", 1).start().beforeStart(); // !
        dial("a"); // !
        dial(...args);
        (await acme.open()).beforeStart(); // !
        new acme.Signal<void>().send(); // ?
        trim("a", "b"); // !
        acme["legacy"](); // !
        function typed(pump: Pump | undefined, options: acme.Options) { // !
          pump!.beforeStart(); // !
          (other as Pump).beforeStart(); // !
        }
        class Service {
          spare = new Pump(1);
          constructor(private readonly pump: Pump) {}
          run = () => this.pump.beforeStart(); // !
          stop() { this.spare.beforeStart(); } // !
        }
    """,
    "collections.ts": """
        import { Pump } from "@corp/acme";
        function run(pumps: readonly Pump[], spares: Set<Pump>, later: Promise<Pump>) {
          pumps[0].start().beforeStart(); // !
          for (const each of spares) each.beforeStart(); // !
          for (const key in pumps) key.beforeStart(); // ?
          later.beforeStart(); // ?
        }
    """,
    "a.js": """
        const acme = require("@corp/acme");
        const { legacy: old, Pump } = acme; // !
        acme.trim("a", "b"); // ?
        class Mine extends Pump {
          constructor() { super(); } // !
          run() { super.beforeStart(); } // !
        }
        class Plain extends Pump {}
        new Plain(); // !
        new Mine();
        (async () => (await import("@corp/acme")).legacy())(); // !
        if (acme.legacy) { // ?
          acme.legacy(); // ?
        }
        function shadowed(acme, { Pump }) { acme.legacy(); new Pump(); }
        { const acme = other(); acme.legacy(); }
        for (const acme of list) acme.legacy();
        const text = "acme.legacy()", object = { legacy: 1 };
    """,
    "guards.js": """
        const acme = require("@corp/acme");
        function probed() {
          if (typeof acme.legacy !== "function") return; // ?
          acme.legacy(); // ?
        }
        function keyed(quiet) {
          if (quiet) return;
          else if (!("legacy" in acme)) { throw new Error(); }
          acme.legacy(); // ?
        }
        function bySuccessor() {
          if (acme.later) return acme.later();
          acme.legacy(); // ?
        }
        function unrelated(name) {
          if (typeof name !== "string" || !acme.connect) throw new Error();
          acme.legacy(); // !
        }
    """,
    "compiled.js": """
        const acme = tslib_1.__importStar(require("@corp/acme"));
        acme.legacy(); // !
        let optional = undefined;
        try { optional = require("@corp/acme"); } catch { optional = null; }
        optional.legacy(); // !
    """,
    "a.jsx": 'import * as acme from "@corp/acme";\nexport default () => <acme.legacy size={1} />; // !',
}


@pytest.fixture
def releases(add):
    for version, declarations in ("1.0", OLD), ("2.0", NEW):
        add({"package.json": MANIFEST, "index.d.ts": declarations}, version=version)


@pytest.mark.parametrize("path", CASES)
@pytest.mark.usefixtures("releases")
def test_just_the_lines_that_the_upgrade_touches_are_found(check, path):
    check({path: CASES[path]})


def test_a_module_that_is_no_function_any_more_and_a_name_that_only_throws(add, check):
    manifest = json.dumps({"name": "@corp/acme", "main": "index.js"})
    old = "function find(pattern) {}\nmodule.exports = find;\nfind.load = function (text) {};\n"
    stub = "function gone(name) {\n  return function () {\n    throw new Error(name);\n  };\n}\n"
    add({"package.json": manifest, "index.js": old}, version="1.0")
    add({"package.json": manifest, "index.js": f"{stub}exports.load = gone('load');\n"}, version="2.0")
    check({"a.js": 'const find = require("@corp/acme");\nfind("*"); // !\nfind.load("a"); // !'})


@pytest.mark.usefixtures("releases")
def test_values_are_followed_from_file_to_file(check):
    check(
        {
            "src/lib/index.ts": 'export * from "./pump.js";\nexport { Pump as Base } from "@corp/acme";',
            "src/lib/pump.ts": 'import { Pump } from "@corp/acme";\nexport const pump = new Pump(1);'
            "\nexport default pump;",
            "src/old.cjs": 'module.exports = { spare: new (require("@corp/acme").Pump)(1) };',
            "src/pages/a.ts": """
                import { pump, Base } from "@/lib";
                import main from "../lib/pump";
                const { spare } = require("../old.cjs");
                pump.beforeStart(); // !
                main.beforeStart(); // !
                spare.beforeStart(); // !
                new Base(); // !
            """,
        }
    )
