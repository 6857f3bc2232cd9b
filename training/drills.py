"""Made-up records and questions, put together at random, on which the lookup's matcher learns the basics.

The labelled questions are too few to teach that an alert is no trip and one component not another. Each drill asks
for every limit or property that a thing might have, so those that the record lacks are close to those that it has.
"""

import re
import tomllib
from itertools import pairwise
from typing import NamedTuple

from benchmarks.corpus import SETS
from sempkg_agent.bundles.readers.records import pointer_to

WORDS = tomllib.loads((SETS / "drills.toml").read_text("utf-8"))
ANSWERABLE, UNANSWERABLE = 24, 12
LIMITS = "nominal", "high_alert", "high_trip", "low_alert", "low_trip"
LIMIT_FACTORS = 1, 1.2, 1.4, 0.8, 0.6
SYLLABLES = "ka", "tor", "vel", "min", "dra", "sol", "bek", "ur"


class Thing(NamedTuple):
    """Something with several names, such as a component, perhaps told from its twin."""

    names: str
    qualifiers: str = ""


class Drill:
    def __init__(self, chance):
        self._chance = chance
        self._machine = self._any(WORDS["machines"])
        self._separator = chance.choice("__ ")
        self._unit_style = chance.choice(("key", "key", "text", "beside"))
        self._data, self._asked = {}, []
        self._add_limits()
        self._add_components()
        self._add_jobs()
        self._add_faults()
        self._describe([chance.choice(("equipment", "general", "nameplate", "asset"))], "machine", 7, dict)
        self.record = {"cell_id": 0, "equipment_type": self._machine, "structured_data": self._data}
        held, lacking = ([row for row in self._asked if row["answerable"] == kind] for kind in (True, False))
        self.rows = chance.sample(held, min(ANSWERABLE, len(held))) + chance.sample(lacking, UNANSWERABLE)

    def _add_limits(self):
        keys = self._chance.choice(WORDS["limit_keys"])
        section = "thresholds" if keys.startswith("nominal") else self._any("alarms|limits|instruments|signals|tags")
        names, units, openings = self._chance.choice(WORDS["signals"])
        things = self._things(WORDS["components"][:40] + 2 * WORDS["media"], 5)
        for at, thing in enumerate(things):
            if not thing.qualifiers and self._chance.random() < 0.7:
                names, units, openings = self._chance.choice(WORDS["signals"])
            if section == "thresholds":
                keys = self._chance.choice(WORDS["limit_keys"][:5])
            path, nominal = [section, self._key(f"{self._name(thing)} {self._any(names)}")], self._figure()
            pointers = {}
            for limit, key, factor in zip(LIMITS, keys.split("|"), LIMIT_FACTORS, strict=True):
                if key and at % 3 != 1 and self._chance.random() < (0.8 if key == "nominal" else 0.6):
                    pointers[limit] = self._put([*path, self._key(key)], round(nominal * factor, 1))
            if pointers:
                self._put([*path, "unit"], self._any(units), may_be_empty=False)
            self._ask_limits(thing, things, pointers, names, openings)

    def _ask_limits(self, thing, things, pointers, names, openings):
        for level in ("alert", "trip"):
            sides = [pointers[limit] for limit in (f"high_{level}", f"low_{level}") if limit in pointers]
            if len(sides) < 2:  # else a question that names no side has two answers
                pointers[level] = sides[0] if sides else None
        for limit, questions in WORDS["limits"].items():
            is_clear = limit in pointers or limit in LIMITS
            if is_clear and self._chance.random() < (1 if pointers.get(limit) else 0.5 if len(pointers) > 2 else 0.2):
                name, other = self._name(thing), self._name(self._chance.choice(things))
                slots = {"s": f"{name} {self._any(names)}", "o": name, "h": self._any(openings), "t": other}
                usable = "|".join(each for each in questions.split("|") if openings or "{h}" not in each)
                self._ask(usable, pointers.get(limit), slots, WORDS["readings"])

    def _add_components(self):
        is_list, section = self._chance.random() < 0.3, self._any("components|parts|spares|specs|mechanical")
        shared = self._chance.sample(WORDS["properties"]["component"], 7)
        for at, thing in enumerate(self._things(WORDS["components"], 5)):
            path = [section, at] if is_list else [self._key(self._name(thing))]
            if is_list:
                self._put([*path, "name"], self._name(thing), may_be_empty=False)
            self._describe(path, shared, 0 if at % 3 == 1 else 3, lambda thing=thing: {"t": self._name(thing)})

    def _add_jobs(self):
        section, title = (
            self._any("maintenance_procedures|maintenance|pm|routines|service"),
            self._any("action|task|job"),
        )
        properties = WORDS["properties"]["job"]
        shared = properties[:3] + self._chance.sample(properties[3:], 1)
        for at, thing in enumerate(self._things(WORDS["components"] + WORDS["media"][:3], 4)):
            verbs, nouns = self._chance.choice(WORDS["words"]["jobs"])

            def slots(thing=thing, verbs=verbs, nouns=nouns):
                return {
                    "j": f"{self._any(verbs)} the {self._name(thing)}",
                    "J": f"{self._name(thing)} {self._any(nouns)}",
                }

            if at < 3:
                self._put([section, at, title], slots()[self._any("j|j|J")].replace(" the ", " "), may_be_empty=False)
            self._describe([section, at], shared, 3 * (at < 3), slots)

    def _add_faults(self):
        section, title = (
            self._any("failure_patterns|failure_patterns|faults|troubleshooting"),
            self._any("mode|mode|fault|problem"),
        )
        for at, (written, told) in enumerate(self._chance.sample(WORDS["words"]["symptoms"], 3)):
            thing, faults = (
                Thing(self._chance.choice(WORDS["components"])),
                self._chance.choice(WORDS["words"]["faults"]),
            )

            def slots(thing=thing, faults=faults):
                return {"f": f"{self._name(thing)} {self._any(faults)}"}

            if at < 2:
                mtbf, (keys, _, questions), _, remedy = WORDS["properties"]["fault"]
                pointer = self._put([section, at, title], slots()["f"], may_be_empty=False)
                self._describe([section, at], [(keys, written, questions), mtbf], 2, slots, may_be_empty=False)
                self._describe([section, at], [remedy], self._chance.randrange(2), slots)
                self._ask(WORDS["words"]["diagnoses"], pointer, {"x": self._any(told)})
            else:
                self._describe([section, at], "fault", 0, slots)

    def _describe(self, path, properties, count, slots, *, may_be_empty=True):
        """Give `count` of the properties to the thing at `path`, and ask for those and for two others."""
        properties = WORDS["properties"][properties] if isinstance(properties, str) else properties
        for at, (keys, values, questions) in enumerate(self._chance.sample(properties, len(properties))[: count + 2]):
            pointer = self._put_value(path, self._any(keys), self._any(values), may_be_empty) if at < count else None
            if pointer or self._chance.random() < 0.7:
                self._ask(questions, pointer, slots())

    def _put_value(self, path, name, pattern, may_be_empty):
        fillers = {"#": self._figure, "@": self._code, "^": self._brand, "~": self._date}
        value = re.sub(r"[#@^~]", lambda mark: str(fillers[mark[0]]()), pattern)
        figure, _, unit = value.partition(" ")
        if not re.fullmatch(r"#( \S+)?", pattern) or (unit and self._unit_style == "text"):
            return self._put([*path, self._key(name)], value, may_be_empty=may_be_empty)
        if unit and self._unit_style == "beside":
            self._put([*path, self._key(name), "unit"], unit, may_be_empty=False)
            return self._put([*path, self._key(name), "value"], int(figure))
        return self._put([*path, self._key(f"{name} {unit.lower().replace('%', 'pct')}".strip())], int(figure))

    def _put(self, path, value, *, may_be_empty=True):
        """Store a value, now and then an empty one, and return its pointer and whether it is there."""
        node = self._data
        for key, following in pairwise(path):
            if isinstance(node, list) and key == len(node):
                node.append({})
            node = (
                node[key] if isinstance(node, list) else node.setdefault(key, [] if isinstance(following, int) else {})
            )
        node[path[-1]] = None if may_be_empty and self._chance.random() < 0.06 else value
        return pointer_to(["structured_data", *map(str, path)]), node[path[-1]] is not None

    def _ask(self, questions, target, slots, openings=WORDS["openings"]):
        question = self._any(questions)
        if question.endswith("?") and self._chance.random() < 0.15:
            question = f"{self._any(openings)} {question}"
        question = question.format(m=self._machine, n=self._figure(), **slots)
        if self._chance.random() < 0.06:
            at = self._chance.randrange(1, len(question))
            question = question[:at] + question[at + 1 :]
        pointer, has_value = target or (None, False)
        self._asked.append({"question": question, "pointer": pointer, "answerable": has_value})

    def _things(self, choices, count):
        """Return distinct things, of which the first two or three are often twins."""
        things = [Thing(names) for names in self._chance.sample(sorted(set(choices)), count)]
        if self._chance.random() < 0.7:
            twins = self._chance.sample(self._chance.choice(WORDS["twins"]), 2)
            at = self._chance.choice((0, 2))
            things[at : at + 2] = (Thing(things[at].names, qualifiers) for qualifiers in twins)
        return things

    def _name(self, thing):
        return f"{self._usual(thing.qualifiers)} {self._usual(thing.names)}".strip()

    def _usual(self, choices):
        return choices.split("|")[0] if self._chance.random() < 0.4 else self._any(choices)

    def _any(self, choices):
        return self._chance.choice(choices.split("|"))

    def _key(self, name):
        return name.replace(" ", self._separator)

    def _figure(self):
        return int(10 ** self._chance.uniform(0.7, 3))

    def _code(self):
        return f"{''.join(self._chance.sample('ABDFGKMPRSTVX', 2))}-{self._figure()}"

    def _brand(self):
        return "".join(self._chance.sample(SYLLABLES, 2)).title()

    def _date(self):
        return f"20{self._chance.randint(10, 26)}-0{self._chance.randint(1, 9)}-{self._chance.randint(10, 28)}"
