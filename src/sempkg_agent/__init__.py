"""Cited answers from the exact version of your packages.

The names in `__all__` are the public API; every submodule is private. They load on first use, so that importing the
package, as every command does, costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sempkg_agent.assistant.assistant import Assistant
    from sempkg_agent.contract.answers import Answer, AskRequest, Finding
    from sempkg_agent.contract.changes import DiffRequest
    from sempkg_agent.contract.checks import CheckRequest
    from sempkg_agent.contract.conversations import FeedbackRequest, RenameRequest
    from sempkg_agent.contract.excerpts import SearchRequest, SourceRequest
    from sempkg_agent.curator import Curator
    from sempkg_agent.errors import BudgetError, BundleChangedError, NotFoundError, NotInstalledError, SempkgAgentError
    from sempkg_agent.lookup.api import answer_kb_question

__all__ = [
    "Answer",
    "AskRequest",
    "Assistant",
    "BudgetError",
    "BundleChangedError",
    "CheckRequest",
    "Curator",
    "DiffRequest",
    "FeedbackRequest",
    "Finding",
    "NotFoundError",
    "NotInstalledError",
    "RenameRequest",
    "SearchRequest",
    "SempkgAgentError",
    "SourceRequest",
    "answer_kb_question",
]

_MODULE_OF = {
    "Answer": "contract.answers",
    "AskRequest": "contract.answers",
    "Assistant": "assistant.assistant",
    "BudgetError": "errors",
    "BundleChangedError": "errors",
    "CheckRequest": "contract.checks",
    "Curator": "curator",
    "DiffRequest": "contract.changes",
    "FeedbackRequest": "contract.conversations",
    "Finding": "contract.answers",
    "NotFoundError": "errors",
    "NotInstalledError": "errors",
    "RenameRequest": "contract.conversations",
    "SearchRequest": "contract.excerpts",
    "SempkgAgentError": "errors",
    "SourceRequest": "contract.excerpts",
    "answer_kb_question": "lookup.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
