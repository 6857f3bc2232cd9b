"""`mcp`."""

import typer

from sempkg_agent.cli.asking import open_assistant
from sempkg_agent.cli.terminal import warn

app = typer.Typer()


@app.command()
def mcp(context: typer.Context) -> None:
    """Offer `ask` and the retrieval tools to an editor or agent, over MCP on standard input and output.

    ```
    sempkg-agent -C ~/knowledge mcp
    ```
    """
    from sempkg_agent.server.mcp import create_server

    assistant = open_assistant(context)
    warn(assistant.corpus().warnings)
    create_server(assistant).run("stdio")
