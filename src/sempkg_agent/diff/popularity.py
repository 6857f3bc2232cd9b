"""How much people use a name, going by how often the release's own manual, examples and tests write it as code."""

import math
import re
import threading
from collections import Counter, defaultdict

from cachetools import LRUCache, cached

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.changes import Change
from sempkg_agent.retrieval.roles import Role, role_of

CACHED_BUNDLES = 4

# What a file that shows a name counts for. The package's own code only breaks ties.
_WEIGHTS = {Role.DOCS: 1.0, Role.EXAMPLE: 1.0, Role.HISTORY: 0.3, Role.TEST: 0.3, Role.CODE: 0.02}
_AS_CODE = re.compile(r"(?<=[.`@])[A-Za-z_]\w*|\b[A-Za-z_]\w*(?=[(=])|\b[A-Z]\w*[a-z]\w*[A-Z]\w*")
_PARAMETER = re.compile(r"(?:parameter|default of) `(\w+)`|`(\w+)` (?:is now|changed position)")


def popularity(change: Change, bundle: Bundle) -> float:
    """Estimate how much code `change` touches: no more than uses the rarest of its class, its name and its parameter.

    A name that lies deep in the package counts for less.
    """
    uses = _uses(bundle)
    parameters = ["".join(found) for found in _PARAMETER.findall(change.summary)] if change.kind == "signature" else []
    of_names = max(_of_name(name, uses) for name in change.names or [change.name])
    return min(of_names, max((uses.get(each, 0.0) for each in parameters), default=math.inf))


def _of_name(dotted: str, uses: dict[str, float]) -> float:
    steps = [step for step in re.findall(r"[\w$]+", dotted) if step not in ("__init__", "constructor")]
    own = [step for place, step in enumerate(steps, 1) if step[0].isupper() or place == len(steps)]
    return min((uses.get(step, 0.0) for step in own), default=0.0) / max(1, len(steps) - len(own)) ** 2


@cached(LRUCache(CACHED_BUNDLES), key=lambda bundle: bundle.digest, lock=threading.Lock())
def _uses(bundle: Bundle) -> defaultdict[str, float]:
    uses = defaultdict[str, float](float)
    for document in bundle.documents():
        if weight := _WEIGHTS.get(role_of(document.path, document.kind)):
            for name, count in Counter(_AS_CODE.findall(document.text)).items():
                uses[name] += weight * math.sqrt(count)
    return uses
