"""`serve`."""

from typing import Annotated

import typer

from sempkg_agent.cli.asking import open_assistant
from sempkg_agent.cli.curating import ensure_sources
from sempkg_agent.cli.options import With
from sempkg_agent.cli.terminal import counted, err, warn

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context,
    sources: With = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8900. 0 picks a free one.")] = None,
) -> None:
    """Answer over HTTP.

    ```
    sempkg-agent serve --with pypi:flask==3.1.2
    curl localhost:8900/v1/ask --json '{"prompt": "How do I limit the size of uploads?"}'
    ```
    """
    from sempkg_agent.server import app as server

    ensure_sources(context, sources)
    assistant = open_assistant(context)
    host = host or assistant.settings.host
    listener = server.listen(host, assistant.settings.port if port is None else port)
    corpus = assistant.corpus()
    warn(corpus.warnings)
    err.print(f"Serving {counted(len(corpus.bundles), 'bundle')} at http://{host}:{listener.getsockname()[1]}")
    server.serve(assistant, listener)
