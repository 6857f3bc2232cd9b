"""The `mcp` command."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from sempkg_agent.cli.ask import open_assistant
from sempkg_agent.cli.terminal import warn

app = typer.Typer()


@app.command()
def mcp(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Option("-C", "--workspace", metavar="DIR", help="As before the command, where `sempkg` has it."),
    ] = None,
    tools: Annotated[
        Literal["full", "lean"], typer.Option(help="`lean` is a few tools with short replies, for coding agents.")
    ] = "full",
) -> None:
    """Offer `ask` and the retrieval tools to an editor or agent, over MCP on standard input and output.

    ```
    sempkg-agent -C ~/knowledge mcp
    sempkg-agent mcp --tools lean
    ```
    """
    from sempkg_agent.assistant.embedding import BackgroundEmbedding
    from sempkg_agent.server import logs
    from sempkg_agent.server.mcp import create_lean_server, create_server

    context.obj = folder or context.obj
    # A `.env` that names this very command would start children for ever.
    os.environ["SEMPKG_AGENT_MCP_COMMAND"] = "off"
    assistant = open_assistant(context)
    warn(assistant.corpus().warnings)
    embedding = BackgroundEmbedding(assistant.settings)

    async def follow_workspace() -> None:
        if await assistant.refresher.reload():
            embedding.start()

    create = create_lean_server if tools == "lean" else partial(create_server, is_local=True)
    server = create(assistant, follow_workspace)
    logs.configure(assistant.settings)
    embedding.start()
    try:
        server.run("stdio")
    finally:
        embedding.stop()
