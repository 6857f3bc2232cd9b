"""What a question across two versions is about, apart from the change itself."""

import re
from dataclasses import dataclass

from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.scope import ScopeOf, Searchable
from sempkg_agent.retrieval.terms import is_stop_word, tokens

# No passage on the subject says these of it, so they would count against every one.
_CHANGE_TALK = re.compile(
    r"(?<![\w.`-])(?:chang(?:e[ds]?|elog)|differ(?:s|ent(?:ly)?|ences?)?|compar(?:e[ds]?|ison)|vs|versus|between"
    r"|(?:up|down)grad(?:e[ds]?|ing)|br(?:eak(?:s|ing|ages?)?|oken?)|incompatib\w+|new(?:ly|er)?|old(?:er)?"
    r"|added|removed|removals?|dropped|gone|deprecat(?:ed|ions?)|renamed|happened|versions?|release(?:s| notes)?"
    r"|no longer|any ?more|still|now|stop(?:s|ped)? working|work(?:s|ed)?"
    r"|behaviou?r|the way)(?![\w`(-]|\.\w)",
    re.IGNORECASE,
)
# A question that has only these left is about the whole package.
_GENERAL = re.compile(
    r"tell|show|list|give|explain|summar\w+|overview|please|need|must|know|watch|look|expect|aware|care|worry|got|get"
    r"|go(?:ing)?|mov(?:e|ing)|migrat(?:e|ing)|updat(?:e|ing)|switch(?:ing)?|bump(?:ing)?|safe|main|major|most|key"
    r"|important|notable|big(?:gest)?|(?:any|every)?things?|two|since|code|apps?|apis?|features?|public|functions"
    r"|backwards?|compatible|might|may|package|library|project",
    re.IGNORECASE,
)
_ASPECTS = {
    "breaking": r"br(?:eak|oke)|incompatib|upgrad|migrat",
    "removed": r"remov|dropped|gone",
    "deprecated": r"deprecat",
    "added": r"new|added|features?",
}


@dataclass(frozen=True)
class Subject:
    text: str
    """The words to search each side by. Empty if the question is about the whole package."""
    aspects: tuple[str, ...]
    """The kinds of change that it asks for, or `breaking`."""


def subject_of(question: str, scope: ScopeOf[Searchable]) -> Subject:
    topic = scope.topic(f"{question} please").removesuffix("please")  # a prompt that is only a choice has no topic
    text = " ".join(_CHANGE_TALK.sub("", topic).split())
    words = [word for word in tokens(text) if not is_stop_word(word) and normal_name(word) not in scope.packages]
    aspects = tuple(aspect for aspect, signs in _ASPECTS.items() if re.search(rf"(?i)\b(?:{signs})", topic))
    return Subject("" if all(map(_GENERAL.fullmatch, words)) else text, aspects)
