"""`read_symbol` takes the names that a package's users write."""

import asyncio
import json

import pytest

from sempkg_agent import Assistant

PYTHON = {
    "acme/__init__.py": "from ._impl import make as Field, Client",
    "acme/_impl.py": "@overload\ndef make(a): ...\ndef make(a, b=1): 'meant'\nclass Client:\n  def get(self): 'meant'",
    "acme/old.py": "def Field(): 'other'",
    "acme/v1/fields.py": "def Field(): 'other'\nclass Headers:\n  def get(self): 'other'",
}
SCRIPTS = {
    "package.json": json.dumps({"name": "zed", "main": "index.js"}),
    "index.js": "exports.z = require('./lib/types');\nexports.response = require('./lib/response');",
    "lib/types.js": "function objectType() { return 'meant' }\nmodule.exports = { object: objectType };",
    "lib/util.js": "function object() { return 'other' }\nfunction json() { return 'other' }",
    "lib/response.js": "var res = {};\nres.json = function json() { return 'meant' };\nmodule.exports = res;",
}


@pytest.mark.parametrize(
    ("symbol", "package"),
    [
        *(("acme.Field", None), ("Field", "acme"), ("client.get", "acme"), ("ac.Field", "acme")),
        *(("z.object", None), ("zed.z.object", None), ("res.json", "zed")),
    ],
)
def test_a_name_leads_to_what_users_mean_by_it(add, workspace, symbol, package):
    add(PYTHON)
    add(SCRIPTS | {"README.md": "z.object()"}, name="zed")
    text = asyncio.run(Assistant(workspace).call_tool("read_symbol", {"symbol": symbol, "package": package}))
    assert ("meant" in text.split("\n\n")[0], "other" in text) == (True, False)
