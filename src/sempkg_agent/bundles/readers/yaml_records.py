"""YAML, read as a stream of events: no alias is expanded and no tag is constructed."""

import re

from sempkg_agent.bundles.documents import YAML, Document
from sempkg_agent.bundles.readers.records import MAX_DEPTH, Value, locators_of

_OTHER_LINE_ENDS = re.compile("[\r\x85\u2028\u2029]")  # the parser would count them as lines


def read_yaml(path: str, text: str) -> Document | None:
    """Return a document with a locator for each record, or None if `text` cannot be parsed."""
    import yaml

    try:
        roots = _yaml_values(_OTHER_LINE_ENDS.sub(" ", text))
    except (yaml.YAMLError, ValueError):
        return None
    return Document(path, YAML, text, locators_of(roots, text))


def _yaml_values(text: str) -> list[Value]:
    import yaml

    stack = [Value("", 1, 1)]
    key: tuple[str, int] | None = None
    for event in yaml.parse(text, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):
        parent = stack[-1]
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
            parent.end = parent.members[-1].end if parent.members else parent.end
        elif isinstance(event, yaml.NodeEvent) and event.start_mark and event.end_mark:
            line = event.start_mark.line + 1
            if parent.is_mapping and not key:
                if not isinstance(event, yaml.ScalarEvent):
                    raise ValueError(f"no pointer can name the key in line {line}")
                key = event.value, line
                continue
            name, start = key or (str(len(parent.members)), line)
            key = None
            end = max(start, event.end_mark.line + (event.end_mark.column > 0))
            parent.members.append(Value(name, start, end, is_mapping=isinstance(event, yaml.MappingStartEvent)))
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(parent.members[-1])
                if len(stack) > MAX_DEPTH + 1:
                    raise ValueError(f"nested too deeply in line {line}")
    return [root for root in stack[0].members if root.members]
