"""The routes for sharing one answer."""

from typing import Annotated

from fastapi import APIRouter, Query

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.base import Label
from sempkg_agent.contract.conversations import MAX_LISTED
from sempkg_agent.contract.shares import Share, SharedTurn, ShareList, ShareRequest
from sempkg_agent.server.auth.middleware import Caller
from sempkg_agent.state.conversations import MAX_OFFSET
from sempkg_agent.state.shares import Shares


def routes(assistant: Assistant) -> APIRouter:
    router, shares = APIRouter(), Shares(assistant.database)

    @router.post("/v1/shares")
    async def share(caller: Caller, request: ShareRequest) -> Share:
        """Make a link to one of the caller's answers, or find the one that it has."""
        return await shares.add(caller, request.answer_id)

    @router.get("/v1/shares")
    async def own_shares(
        caller: Caller,
        session_id: Label | None = None,
        limit: Annotated[int, Query(ge=1, le=MAX_LISTED)] = 50,
        offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
    ) -> ShareList:
        """The caller's links. Clients that only share the token must name a conversation."""
        return await shares.list(caller, session_id, limit, offset)

    @router.get("/v1/shares/{share_id}")
    async def shared(share_id: str) -> SharedTurn:
        """One question and its answer, for anyone whom the service admits."""
        return await shares.get(share_id)

    @router.delete("/v1/shares/{share_id}", status_code=204)
    async def unshare(caller: Caller, share_id: str) -> None:
        """Take a link back, for good."""
        await shares.delete(caller, share_id)

    return router
