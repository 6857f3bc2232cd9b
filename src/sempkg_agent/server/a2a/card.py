"""The agent card. Anyone may read it, so it says nothing of the corpus."""

from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    HTTPAuthSecurityScheme,
    SecurityRequirement,
    SecurityScheme,
    StringList,
)

from sempkg_agent.settings import Settings
from sempkg_agent.state.auth_marker import AuthMarker

_MODES = ["text", "data", "text/plain", "application/json"]  # the original's names, then the protocol's
_SKILL = AgentSkill(
    id="retrieve_package_context",
    name="Answer from pinned packages",
    description=(
        "Answers a question from the code and documentation of an exact package version, with the lines that the "
        "answer rests on. Send the question as text. A data part may set `package`, `version`, `max_findings` and "
        "`model`, and `compare_to` to ask across two versions."
    ),
    tags=["code-intelligence", "rag", "retrieval", "sempkg", "grounded"],
    examples=["How do I limit the size of uploads?", "Where is the retry delay computed?"],
)


def agent_card(settings: Settings, request_url: str | None = None) -> AgentCard:
    """Build the agent card. Its address is `PUBLIC_URL`, else the one by which the client reached us."""
    url = str(settings.public_url or request_url or f"http://localhost:{settings.port}").rstrip("/")
    url += "/" if urlsplit(url).path else ""  # a proxy redirects a sub-path that lacks it, and the POST is lost
    card = AgentCard(
        name="sempkg-agent",
        description="Cited answers from the exact version of your packages.",
        version=version("sempkg-agent"),
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=each) for each in ("1.0", "0.3")
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=False),
        default_input_modes=_MODES,
        default_output_modes=_MODES,
        skills=[_SKILL],
    )
    if AuthMarker(settings).is_locked:
        bearer = SecurityScheme(http_auth_security_scheme=HTTPAuthSecurityScheme(scheme="bearer"))
        card.security_schemes["bearer"].CopyFrom(bearer)
        card.security_requirements.append(SecurityRequirement(schemes={"bearer": StringList()}))
    return card


def card_json(settings: Settings, request_url: str | None = None) -> dict[str, Any]:
    """Return the agent card as JSON, with the fields of both protocol versions."""
    return agent_card_to_dict(agent_card(settings, request_url))
