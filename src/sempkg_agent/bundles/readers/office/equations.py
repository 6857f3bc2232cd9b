"""Office Math on one line, as in `(a+b)/2` and `√(x²+y²)`."""

import re

from sempkg_agent.bundles.readers.office.package import Element, name_of
from sempkg_agent.bundles.readers.typography import Script

_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_ATOM = re.compile(r"[\w.]*|\([^()]*\)")


def equation_text(element: Element) -> str:  # noqa: C901 - one case for each construct
    """Return the text of an equation, or of a part of one."""

    def parts(name: str) -> list[str]:
        return [equation_text(child) for child in element.findall(_M + name)]

    def part(name: str) -> str:
        return "".join(parts(name))

    def setting(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{_M}{name}")
        return default if found is None else str(found.get(f"{_M}val", ""))

    def scripts() -> str:
        return Script.SUB.write(part("sub")) + Script.SUPER.write(part("sup"))

    match name_of(element):
        case "t":
            return str(element.text or "")
        case "del":
            return ""
        case "f" if setting("type", "") == "noBar":
            return f"{part('num')}¦{part('den')}"
        case "f":
            fraction = f"{_grouped(part('num'))}/{_grouped(part('den'))}"
            beside = (element.getprevious(), element.getnext())
            has_neighbour = any(each is not None and not name_of(each).endswith("Pr") for each in beside)
            return f"({fraction})" if has_neighbour else fraction
        case "sSub" | "sSup" | "sSubSup":
            return _grouped(part("e")) + scripts()
        case "sPre":
            return scripts() + part("e")
        case "rad":
            return f"{Script.SUPER.write(part('deg'))}√({part('e')})"
        case "nary":
            return f"{setting('chr', '∫')}{scripts()} {part('e')}"
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "func":
            return f"{part('fName')} {_grouped(part('e'))}"
        case "limLow" | "limUpp":
            return part("e") + (Script.SUB if name_of(element) == "limLow" else Script.SUPER).write(part("lim"))
        case "acc":
            return _grouped(part("e")) + setting("chr", "\u0302")
        case "bar":
            return _grouped(part("e")) + ("\u0305" if setting("pos", "bot") == "top" else "\u0332")
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(filter(None, map(equation_text, element)))
        case "mr":
            return ", ".join(parts("e"))
    return "".join(map(equation_text, element))


def _grouped(text: str) -> str:
    return text if _ATOM.fullmatch(text) else f"({text})"
