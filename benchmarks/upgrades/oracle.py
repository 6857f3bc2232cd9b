"""What really breaks between two releases, found by installing and importing both.

A listing is `{modules, objects}`. `modules` maps what can be imported to a key of `objects`, or to null if importing it
failed. An object has a `kind`, its `members` as `{name: [key, is_public]}`, and its `signature` or `overloads`. An npm
package's modules are its declarations if it has any, and `loaded` maps them to the modules as Node loads them.
"""

import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PYTHONS = ("3.9", "3.10", "3.11")  # both releases get the first that both accept
NODE_TOOLS = ("typescript@5.6", "@types/node@20")
MAX_DEPTH = 3

REMOVED, SIGNATURE = "removed", "signature"
BREAKS, WORKS, UNSCORED = "breaks", "works", "unscored"


def listings(cache, scheme, name, old, new):
    """Return the listings of both releases. `cache` keeps them, and the environments."""
    file = cache / f"{name}-{old}-{new}.json"
    if not file.exists():
        folders = [cache / f"{name}-{version}" for version in (old, new)]
        both = (_list_python if scheme == "pypi" else _list_npm)(name, dict(zip(folders, (old, new), strict=True)))
        file.write_text(json.dumps(both))
    return json.loads(file.read_text())


def _run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def _list_python(name, versions):
    for python in PYTHONS:
        try:
            for folder, version in versions.items():
                _run("uv", "venv", "--clear", "--no-project", "--python", python, folder)
                _run("uv", "pip", "install", "--python", folder, f"{name}=={version}", cwd=folder)
            break
        except subprocess.CalledProcessError:
            if python == PYTHONS[-1]:
                raise
    both, asked = [], set()
    for folder in versions:
        for compiled in folder.rglob("*.so"):  # where its source is beside it, that shows more to `inspect`
            if compiled.with_name(f"{compiled.name.partition('.')[0]}.py").exists():
                compiled.unlink()
        printed = _run(folder / "bin/python", "-I", HERE / "list_python.py", name, input=json.dumps(list(asked)))
        both.append(listing := json.loads(printed))
        asked = {each for key in filter(None, listing["modules"].values()) for each in _members(listing, key)}
    return both


def _list_npm(name, versions):
    for folder, version in versions.items():
        folder.mkdir(exist_ok=True)
        _run("npm", "install", "--ignore-scripts", "--prefix", folder, f"{name}@{version}", *NODE_TOOLS)
    return [json.loads(_run("node", HERE / "list_npm.cjs", name, cwd=folder)) for folder in versions]


def _members(listing, key):
    return listing["objects"][key].get("members", {}) if key else {}


class Fact(NamedTuple):
    """What happens to one way of writing a name."""

    outcome: str
    unit: tuple = ()
    """What it is counted as. The names of one object share it, and so do the members of what is gone."""
    is_public: bool = False


class Truth:
    """The facts about every name of the old release, by `REMOVED` or `SIGNATURE` and the name's parts."""

    def __init__(self, old, new):
        self.old, self.new = old, new
        self.is_npm = "loaded" in old
        self.facts = {}
        self._by_declared_name = defaultdict(list)
        self._listed = set()  # the names whose members are known
        for module, was in old["modules"].items():
            path = (module,) if self.is_npm else tuple(module.split("."))
            is_public = not any(part.startswith("_") for part in path)
            if not was or new["modules"].get(module, True) is None:
                self.facts[REMOVED, path] = Fact(UNSCORED)
            elif module in new["modules"]:
                self.facts.setdefault((REMOVED, path), Fact(WORKS))
                self._compare(path, was, new["modules"][module], new.get("loaded", {}).get(module), is_public, 0)
            else:
                has_names = any(public for _, public in _members(old, was).values())
                above = (self.facts.get((REMOVED, path[:n])) for n in range(1, len(path)))
                unit = next((fact.unit for fact in above if fact and fact.outcome == BREAKS), (REMOVED, module))
                self.facts[REMOVED, path] = Fact(BREAKS, unit, is_public and has_names)
                for name, (key, public) in _members(old, was).items():
                    self.facts[REMOVED, (*path, name)] = Fact(BREAKS, unit, is_public and public)
                    self._by_declared_name[old["objects"][key].get("name")].append((*path, name))

    @property
    def breaks(self):
        """The public breaks, each with its shortest name."""
        found = sorted(self.facts.items(), key=lambda item: -len(item[0][1]))
        return {fact.unit: ".".join(path) for (_, path), fact in found if fact.outcome == BREAKS and fact.is_public}

    def judge(self, kind, name):
        """Return the facts that a claim about `name` may mean. There are none if the old release had no such name."""
        parts = tuple(name.split("."))
        if kind == SIGNATURE and parts[-1] in ("__init__", "__new__", "constructor"):
            parts = parts[:-1]
        paths = [parts]
        if self.is_npm:  # these names may leave out the module, and call a default export by its own name
            name = ".".join(parts)
            named = [module for module in self.old["modules"] if name.startswith(f"{module}.")]
            paths = [(module, *parts) for module in self.old["modules"]]
            paths += [(*path, *parts[1:]) for path in self._by_declared_name[parts[0]]]
            paths += [(module, *name[len(module) + 1 :].split(".")) for module in named if name != module]
            paths += [(name,)]
            if "/" in name and not named and name not in self.old["modules"]:
                return [Fact(UNSCORED)]  # a subpath that `exports` gives by a pattern is not listed
        return list(filter(None, (self._fact(kind, path) for path in paths)))

    def _fact(self, kind, path):
        if fact := self.facts.get((kind, path)):
            return fact
        for length in range(len(path), 0, -1):
            if above := self.facts.get((REMOVED, path[:length])):
                if above.outcome != WORKS:  # what holds of a thing that is gone holds of its members
                    return above if kind == REMOVED else Fact(UNSCORED)
                return Fact(UNSCORED) if length == len(path) or path[:length] not in self._listed else None
        return None

    def _compare(self, path, was, now, loaded, is_public, depth):
        before, after = self.old["objects"][was], self.new["objects"][now]
        self._by_declared_name[before.get("name")].append(path)
        self._listed.update([path] if "members" in before and depth < MAX_DEPTH else [])
        is_public = is_public and before.get("is_own", True)
        if outcome := _compare_calls(before, after):
            unit = SIGNATURE, before.get("constructor", was)
            self.facts[SIGNATURE, path] = Fact(outcome, unit, is_public)
        for name, (key, public) in _members(self.old, was).items() if depth < MAX_DEPTH else ():
            inner, found = (*path, name), _members(self.new, now).get(name)
            running = _members(self.new, loaded).get(name, [None])[0]
            if not self.is_npm and ".".join(inner) in self.old["modules"] and not public:
                continue
            if found or (not self.is_npm and ".".join(inner) in self.new["modules"]):
                self.facts[REMOVED, inner] = Fact(WORKS)
                if found:
                    self._compare(
                        inner, key, found[0], running, is_public and public, depth + 1 if public else max(depth + 1, 2)
                    )
            elif running or after.get("is_open") or "members" not in after:
                self.facts[REMOVED, inner] = Fact(UNSCORED)
            else:
                self.facts[REMOVED, inner] = Fact(BREAKS, (REMOVED, key), is_public and public)
                self._by_declared_name[self.old["objects"][key].get("name")].append(inner)


def _compare_calls(before, after):
    """Return what happens to the calls of an object, or None if that cannot be listed."""
    old, new = (
        each.get("overloads") or [each["signature"]] * (each.get("signature") is not None)
        if "overloads" in each or "signature" in each
        else []
        for each in (before, after)
    )
    if not (old and new):
        return None
    outcomes = {
        min((_compare_call(was, now, *call) for now in new), key=[WORKS, UNSCORED, BREAKS].index)
        for was in old
        for call in _calls(was)
    }
    if BREAKS in outcomes:
        return BREAKS
    defaults = [{name: default for name, _, default in each[0] if default} for each in (old, new)]
    traits = [set(each.get("traits", ())) for each in (before, after)]
    differs = (
        any(defaults[1].get(name, value) != value for name, value in defaults[0].items())
        or traits[0] - traits[1]
        or "async" in traits[1] - traits[0]
        or before["kind"] != after["kind"]
    )
    return UNSCORED if UNSCORED in outcomes or differs else WORKS


def _positional(signature):
    return [name for name, kind, _ in signature if kind.startswith("POSITIONAL")]


def _calls(signature):
    """Yield calls that bind: each number of positional arguments, with the required keywords and one more."""
    kinds = {kind for _, kind, _ in signature}
    keywords = {name: default for name, kind, default in signature if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")}
    positional = _positional(signature)
    for count in range(len(positional) + 1 + ("VAR_POSITIONAL" in kinds)):
        left = [name for name in keywords if name not in positional[:count]]
        required = [name for name in left if keywords[name] is None]
        for more in [None, *(name for name in left if name not in required), *["?"] * ("VAR_KEYWORD" in kinds)]:
            if _bind(signature, count, names := [*required, *filter(None, [more])]) is not None:
                yield count, names


def _bind(signature, count, keywords):
    """Return the parameter that each argument goes to, `*` for the variadic ones, or None if the call fails."""
    kinds, positional = {kind for _, kind, _ in signature}, _positional(signature)
    named = [name for name, kind, _ in signature if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]
    taken = positional[:count] + ["*"] * (count - len(positional)) + [n if n in named else "*" for n in keywords]
    is_refused = (
        (count > len(positional) and "VAR_POSITIONAL" not in kinds)
        or (set(keywords) - set(named) and "VAR_KEYWORD" not in kinds)
        or any(taken.count(name) > 1 for name in named)
        or any(
            default is None and not kind.startswith("VAR") and name not in taken for name, kind, default in signature
        )
    )
    return None if is_refused else taken


def _compare_call(was, now, count, keywords):
    before, after = _bind(was, count, keywords), _bind(now, count, keywords)
    is_variadic = any(kind.startswith("VAR") for _, kind, _ in was)
    if after is None:
        # Whether a function accepted what its `*args` or `**kwargs` took, or did without, is up to its body.
        old_names = {name for name, _, _ in was}
        relaxed = [[n, kind, "" if is_variadic and n not in old_names else default] for n, kind, default in now]
        return UNSCORED if "*" in before or _bind(relaxed, count, keywords) is not None else BREAKS
    names = [{name for name, _, _ in each} for each in (was, now)]
    moved = [(one, other) for one, other in zip(before, after, strict=True) if one != other]
    if any("*" not in pair and (pair[0] in names[1] or pair[1] in names[0]) for pair in moved):
        return BREAKS
    return UNSCORED if any("*" in pair for pair in moved) else WORKS
