"""The routes for a caller's own conversations and votes."""

from fastapi import APIRouter

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.conversations import (
    Conversation,
    ConversationInfo,
    ConversationList,
    FeedbackRequest,
    RenameRequest,
)
from sempkg_agent.server.auth.middleware import Caller

_SESSION_PATH = "/v1/sessions/{session_id:path}"  # a client may name a conversation itself, slashes and all


def routes(assistant: Assistant) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/sessions")
    async def sessions(caller: Caller, q: str = "", limit: int = 50, offset: int = 0) -> ConversationList:
        """The caller's conversations that have each word of `q`. Clients that only share the token get no list."""
        return await assistant.conversations.list(caller, query=q, limit=limit, offset=offset)

    @router.get(_SESSION_PATH)
    async def session(caller: Caller, session_id: str) -> Conversation:
        """One conversation, with its evidence and votes."""
        return await assistant.conversations.get(caller, session_id)

    @router.patch(_SESSION_PATH)
    async def rename(caller: Caller, session_id: str, request: RenameRequest) -> ConversationInfo:
        """Give a conversation another title."""
        return await assistant.conversations.rename(caller, session_id, request)

    @router.delete(_SESSION_PATH, status_code=204)
    async def delete(caller: Caller, session_id: str) -> None:
        """Delete a conversation, with its votes."""
        await assistant.conversations.delete(caller, session_id)

    @router.post("/v1/feedback")
    async def feedback(caller: Caller, request: FeedbackRequest) -> FeedbackRequest:
        """Vote on one of the caller's answers. The vote is repeated back once it is stored."""
        await assistant.conversations.rate(caller, request)
        return request

    return router
