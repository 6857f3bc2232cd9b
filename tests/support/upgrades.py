"""Two releases of a Python package with one change of each kind, for `check`."""

OLD = {
    "acme/__init__.py": "from .core import Pump, connect, legacy, soon, route\nfrom . import tools\n",
    "acme/tools.py": "def flush(times): ...\n",
    "acme/core.py": """\
import warnings

def connect(host, port=80, timeout=5, *, proxies=None, verify=True): ...

def legacy():
    warnings.warn("legacy() is deprecated. Use connect() instead.", DeprecationWarning)

def soon(): ...

def route(function): ...

class Valve:
    def open(self, percent, wait=False): ...
    def jam(self): ...

class Pump:
    class_name = "pump"

    def __init__(self, size, debug=False):
        self.valve = Valve()

    def __enter__(self) -> "Pump": ...
    def __exit__(self, *error): ...
    def before_start(self, hook): ...
    def inlet(self) -> Valve: ...
    def start(self, speed): ...
    def level(self): ...

class Defaults:
    orm_mode = False
""",
}
NEW = {
    "acme/__init__.py": "from .core import Pump, connect, later, soon, route\n",
    "CHANGES.md": "# 2.0\n\n- `before_start` is removed. Use `on_start` instead.\n- `legacy` is removed.\n",
    "acme/core.py": """\
import warnings

def connect(address, timeout=5, port=80, *, verify=True): ...

def soon():
    warnings.warn("soon() is deprecated; use later().", DeprecationWarning)

def later(): ...

def route(path, function): ...

class Valve:
    def open(self, percent, *, wait=False): ...

class Pump:
    def __init__(self, size):
        self.valve = Valve()

    def __enter__(self) -> "Pump": ...
    def __exit__(self, *error): ...
    def inlet(self) -> Valve: ...
    def start(self, speed, context=None): ...
    @property
    def level(self): ...

class Defaults: ...
""",
}
