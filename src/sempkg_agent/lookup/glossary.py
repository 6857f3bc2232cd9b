"""Maintenance vocabulary: which words mean the same, and which of them a field must not get wrong.

Each entry is a concept and its other spellings. Words are stemmed, so one form of each is enough.
"""

LEVELS = {
    "nominal": "normal typical usual expected baseline rated setpoint healthy ordinarily design",
    "alert": "alarm warn caution",
    "trip": "shutdown cutout cutoff interlock shutoff stop halt",
}
SIDES = {
    "low": "lower lowest minimum min below under underneath least drop fall floor little",
    "high": "higher highest upper maximum max above exceed ceiling excessive",
}
QUANTITIES = {
    "temperature": "temp hot heat warm thermal degree celsius fahrenheit",
    "pressure": "bar kpa mpa psi",
    "vibration": "vib",
    "speed": "rpm fast quickly spin revolution rotational",
    "flow": "flowrate throughput",
    "current": "amp ampere amperage",
    "voltage": "volt",
    "power": "kw mw kilowatt megawatt horsepower hp wattage",
    "torque": "tighten tight nm retorque",
    "force": "kn tonnage",
    "volume": "capacity litre liter gallon",
    "weight": "weigh heavy mass kg kilogram gram",
    "noise": "loud sound decibel db",
    "displacement": "shift movement move travel",
    "diameter": "bore",
    "clearance": "gap",
    "length": "",
    "width": "wide",
    "height": "tall",
    "efficiency": "",
    "humidity": "moisture",
    "viscosity": "",
    "cost": "price expensive",
    "time": "hour minute month day week",
}
ASPECTS = {
    "interval": "often frequently every schedule due periodicity",
    "duration": "downtime",
    "mtbf": "lifetime lifespan life",
    "symptom": "sign recognise recognize symptomatic telltale",
    "part": "spare consumable",
    "material": "alloy",
    "date": "timestamp year",
    "who": "whom",
    "supplier": "vendor",
    "source": "reference document",
    "confidence": "confident reliable",
    "serial": "",
    "live": "",
    "delay": "",
    "reset": "hysteresis deadband",
}
ACTIONS = {
    "replace": "change swap renew exchange",
    "inspect": "check examine verify",
    "clean": "wash flush",
    "test": "",
    "overhaul": "rebuild refurbish",
    "calibrate": "",
}
OTHERS = {
    "limit": "threshold range band allowed allowable permissible permitted acceptable",
    "manufacturer": "maker oem brand builder",
    "install": "commission",
    "purpose": "description duty role function",
    "type": "kind sort grade",
    "failure": "fail fault breakdown problem",
    "cause": "diagnosis indicate suggest explain culprit",
    "count": "",
    "bolt": "stud screw nut fastener",
    "lubricant": "lube lubricate grease regrease relubricate",
    "inlet": "suction intake incoming entering",
    "outlet": "discharge exhaust outgoing delivery",
    "tank": "reservoir sump",
    "casing": "housing case",
    "foot": "feet",
    "stick": "stuck sticky",
    "wear": "worn",
    "leak": "leakage",
    "clog": "block blockage",
    "update": "edit modify revise",
    "version": "revision",
    "1": "first",
    "2": "second",
    "3": "third",
}

ABBREVIATIONS = {
    "non drive end": "nde",
    "drive end": "de",
    "differential pressure": "dp pressure",
    "pressure differential": "dp pressure",
    "pressure difference": "dp pressure",
    "pressure drop across": "dp pressure",
}

PHRASES = ABBREVIATIONS | {
    r"\b(?:trip|set)s? (?:off )?(?:an?|the) (?:alarm|alert|warning)": "alert",
    r"\b(?:shut|cut|switch)(?:s|es|ed|ting)?((?: \w+){0,3}?) (?:down|off|out)\b": r"trip \1",
    r"\bemergency (?=stop|shutdown|trip|alarm)": "",
    r"\b(over|under) ?(speed|pressure|current|voltage|temperature|heat)\w*": r"\1_ \2",
    r"\bover_|\btoo much\b|\btoo (?=hot|warm|fast)": "high ",
    r"\bunder_": "low",
    r"\b(?:cold|colder|coldest)\b": "low temperature",
    r"\b(?:slow|slower|slowest)\b": "low speed",
    r"\bhottest\b|\bhow hot (?=can|may)": "high temperature ",
    r"\bfastest\b|\bhow fast (?=can|may)": "high speed ",
    r"\bunder (?=normal|typical|full|load)|\boperating conditions\b|\bconditions\b": "",
    r"\b(?:mean |average )?time (?:between|to)((?: \w+){0,4}) failures?": r"mtbf \1",
    r"\bhow long\b(.*)\blast$": r"mtbf \1",
    r"\b(?:how long|how much time|time)\b(.*)\bbetween\b|\bbetween\b": r"interval \1",
    r"\b(?:how long|how much time|how many (?:minutes|hours))\b(.*)\btakes?\b": r"duration \1",
    r"\bhow long to\b": "duration",
    r"\bhow long\b": "time",
    r"\bhow many\b|\bnumber of\b": "count",
    r"\bhow much\b(.*)\b(?:holds?|contains?)\b": r"volume \1",
    r"\bhow much\b|\bquantity\b|\bamount\b": "size",
    r"\bhow (?:big|large)\b": "size",
    r"\bmade (?:of|from|out of)\b": "material",
    r"\b(?:which|what) (?:company|firm)\b": "who",
    r"\bwho (?:\w+ )?(?:made|makes|built|builds|produce[sd])\b": "manufacturer",
    r"\bwho (?:supplies|supplied|sells|provides)\b": "supplier",
    r"\b(?:put|go|went|came|come|brought|enter|entered)(?: into| in)? (?:service|operation)\b": "installed",
    r"\bhow old\b": "date installed",
    r"\bwhen (?:was|were|did)\b": "date",
    r"\bused for$|^what does(.*) do$": r"purpose \1",
    r"\b(?:comes?|came|taken) from\b|\bbased on\b": "source",
    r"\b(?:look|sound)s? like$|\bshows? (?:up|itself)\b": "symptom",
    r"\bhow (?:\w+ ){2}(?:tell|spot|know|detect|notice)\b": "symptom",
    r"\b(?:which|what) (?:fault|failure|problem)\b|\bwhat (?:is|s) wrong\b|\bwhy\b": "cause",
    r"\bright now\b|\bat the moment\b|\btoday\b|\byesterday\b": "live",
    r"\b(model|part|serial) (?:number|no)\b": r"\1",
    r"\bcell \d+\b|\bdelivers?\b": "",
}
"""Rewritings of a question, applied in order to its lower-case words."""

FILLERS = """
    according actually allow appear applied apply approximately around asset assigned automatic average become begin
    call called carried come configured consider considered correct defined designation done draw equipment exactly
    far figure find fire fitted full generally get give given go goes going happen help job keep kick know level
    like list listed long machine make many may mean might much must need needed now number occur okay operate
    operating operation operator perform performed plan please point proper put raise rate rating reach read reading
    recommended record recorded required rise roughly run running safe say see set setting shall show size spec
    specification specified start still supposed system take task tell trigger turn use used value want work
"""
"""Words that say nothing of which field is meant, unless a field has them in its name."""

UNITS = {
    "temperature": dict.fromkeys(("c", "degc", "deg c", "celsius"), "°C")
    | dict.fromkeys(("f", "degf", "deg f", "fahrenheit"), "°F"),
    "pressure": {"bar": "bar", "barg": "barg", "mbar": "mbar", "pa": "Pa", "kpa": "kPa", "mpa": "MPa", "psi": "psi"},
    "vibration": {"mm s": "mm/s", "in s": "in/s"},
    "speed": {"rpm": "rpm", "m s": "m/s", "m min": "m/min"},
    "flow": {"m3 h": "m3/h", "m3h": "m3/h", "l min": "L/min", "lpm": "L/min", "l s": "L/s", "t h": "t/h", "gpm": "gpm"},
    "current": {"a": "A", "amps": "A", "ma": "mA"},
    "voltage": {"v": "V", "kv": "kV", "volts": "V"},
    "power": {"w": "W", "kw": "kW", "mw": "MW", "hp": "hp", "kva": "kVA"},
    "torque": {"nm": "Nm", "n m": "Nm", "knm": "kNm", "ft lb": "ft-lb", "lb ft": "ft-lb"},
    "force": {"kn": "kN"},
    "volume": {"l": "L", "litres": "L", "liters": "L", "ml": "mL", "m3": "m3"},
    "weight": {"g": "g", "grams": "g", "kg": "kg", "t": "t", "tonnes": "t", "lb": "lb"},
    "length": {"um": "µm", "mm": "mm", "cm": "cm", "m": "m"},
    "noise": {"db": "dB", "dba": "dB(A)"},
    "frequency": {"hz": "Hz"},
    "percent": {"pct": "%", "percent": "%"},
    "time": {"ms": "ms", "s": "s", "seconds": "s", "min": "min", "minutes": "min", "h": "h", "hours": "h", "hrs": "h"}
    | {name: name for name in ("days", "weeks", "months", "years")},
}
"""For each quantity, how a key may end and the unit that this stands for."""
