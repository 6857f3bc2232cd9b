import re

import pytest

PROJECTS = {
    "python": {
        "src/acme/__init__.py": "from .base import Base, prime\n",
        "src/acme/base.py": "def prime(): ...\nclass Base:\n  def check(self): ...\n  def spin_up(self): ...\n",
        "src/acme/decoy.py": "def prime(): ...\nclass Decoy:\n  def check(self): ...\n",
        "app.py": "from acme import Base, prime as fill\nimport os\nclass Pump(Base):\n  def start(self, other):\n"
        "    fill()\n    self.check()\n    other.spin_up()\n  def idle(self, fill):\n    fill()\n    os.spin_up()\n",
    },
    "javascript": {
        "base.js": "function prime() {}\nmodule.exports = prime\n",
        "lib/index.js": "export default class Base {\n check() {}\n spin_up() {}\n}\n",
        "decoy.js": "function prime() {}\nclass Decoy { check() {} }\n",
        "app.js": "const fill = require('./base')\nimport Base from './lib'\nclass Pump extends Base {\n"
        " start(other) { fill()\n this.check()\n other.spin_up() }\n idle(fill) { fill() }\n}\n",
    },
    "typescript": {
        "lib/base.ts": "export function prime() {}\nexport class Base {\n check() {}\n spin_up() {}\n}\n",
        "lib/index.ts": "export * from './base.js'\n",
        "decoy.ts": "function prime() {}\nclass Decoy { check() {} }\n",
        "app.ts": "import { Base, prime as fill } from './lib'\nclass Pump extends Base {\n"
        " start(other: any) { fill()\n this.check()\n other.spin_up() }\n idle(fill: any) { fill() }\n}\n",
    },
    "rust": {
        "src/lib.rs": "mod base;\nmod app;\n",
        "src/base.rs": "pub fn prime() {}\npub trait Base {\n fn check(&self) {}\n fn spin_up(&self) {}\n}\n",
        "src/decoy.rs": "fn prime() {}\nstruct Decoy;\nimpl Decoy { fn check(&self) {} }\n",
        "src/app.rs": "use crate::{base::{Base, prime as fill}};\n#[derive(Debug)]\nstruct Pump;\n"
        "impl Base for Pump {}\nimpl Pump {\n fn start(&self, other: X) { fill();\n self.check();\n"
        " other.spin_up(); }\n fn idle(&self, fill: F) { fill(); }\n}\n",
    },
}


@pytest.mark.parametrize("language", PROJECTS)
def test_calls_follow_imports_and_base_classes(add, toolbox, language):
    add(PROJECTS[language])
    tools = toolbox()
    callees = tools.get_callees("Pump.start")
    assert re.findall(r"^acme@1.0 \S+ \(\w+ (\S+)\)( \[guess)?", callees, re.MULTILINE) == [
        ("prime", ""),
        ("Base.check", ""),
        ("Base.spin_up", " [guess"),
    ]
    assert "decoy" not in callees
    assert "none found" in tools.get_callees("Pump.idle")
    assert "(method Pump.start)" in tools.get_callers("Base.check")
    assert "none found" in tools.get_callers("Decoy.check")
    assert re.search(r"Pump\) (extends|implements) Base", tools.get_impact("Base"))
    assert "(top level) imports Base" in tools.get_impact("Base")


def test_cycles_of_imports_and_bases_come_to_an_end(add, toolbox):
    add(
        {
            f"{a}.py": f"from {b} import *\nclass {a.upper()}({b.upper()}):\n  def f(self): self.g(); h()\n"
            for a, b in ("ab", "ba")
        }
    )
    assert "(class B) extends A" in toolbox().get_impact("A", depth=10)


def test_typings_give_way_to_the_code_they_describe(add, toolbox):
    code = "class Pump { spinUp() {} }\nfunction run(pump) { pump.spinUp() }\n"
    add({"pump.js": code, "pump.d.ts": "export class Pump { spinUp(): void }\n"})
    assert "(function run) [guess" in toolbox().get_callers("Pump.spinUp")
