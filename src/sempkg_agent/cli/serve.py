"""The `serve` and `card` commands."""

import json
import os
from typing import Annotated, Literal

import typer
from pydantic import TypeAdapter, ValidationError

from sempkg_agent.cli.ask import open_assistant
from sempkg_agent.cli.curating import ensure_sources, open_curator
from sempkg_agent.cli.terminal import With, counted, err, warn
from sempkg_agent.errors import SempkgAgentError, UsageError

_NO_AUTH_WARNING = (
    "WARNING: this service listens beyond this machine, with no token. Anyone who reaches it can read the corpus and "
    "spend the model's budget. Set SEMPKG_AGENT_AUTH_TOKEN, or run `sempkg-agent token add NAME`."
)

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context,
    sources: With = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8900. 0 picks a free one.")] = None,
    transport: Annotated[
        Literal["a2a", "rest", "chat", "mcp", "all"] | None,
        typer.Option(
            case_sensitive=False,
            help="Offer only this. Default: everything, on one port. `all` also listens on the next two ports.",
        ),
    ] = None,
) -> None:
    """Answer over HTTP: the chat page, REST, MCP and A2A.

    ```
    sempkg-agent serve --with pypi:flask==3.1.2
    curl localhost:8900/v1/ask --json '{"prompt": "How do I limit the size of uploads?"}'
    ```
    """
    from sempkg_agent.server import logs, runner
    from sempkg_agent.server.app import create_app
    from sempkg_agent.state.auth_marker import AuthMarker

    if _syncs_on_start():
        _sync(context)
    ensure_sources(context, sources)
    assistant = open_assistant(context)
    settings, corpus = assistant.settings, assistant.corpus()
    service = create_app(assistant, transport or "all")
    first = settings.port if port is None else port
    ports = [first and first + step for step in range(3 if transport == "all" else 1)]
    listeners = [runner.listen(host or settings.host, each) for each in ports]

    warn(corpus.warnings)
    if not (AuthMarker(settings).is_locked or runner.is_local(listeners[0])):
        err.print(_NO_AUTH_WARNING, style="bold red", soft_wrap=True)
    addresses = ", ".join(map(runner.address, listeners))
    err.print(f"Serving {counted(len(corpus.bundles), 'bundle')} at {addresses}", soft_wrap=True)
    logs.configure(settings)
    runner.run(service, listeners)


@app.command()
def card(context: typer.Context) -> None:
    """Print the A2A agent card, as JSON.

    ```
    sempkg-agent card
    ```
    """
    from sempkg_agent.server.a2a.card import card_json
    from sempkg_agent.settings import load_settings

    print(json.dumps(card_json(load_settings(context.obj)), indent=2))


def _syncs_on_start() -> bool:
    try:
        return TypeAdapter(bool).validate_python(os.environ.get("SEMPKG_SYNC_ON_START", "").strip() or False)
    except ValidationError:
        raise UsageError("SEMPKG_SYNC_ON_START is neither on nor off. Set it to 1 or 0.") from None


def _sync(context: typer.Context) -> None:
    """Sync the workspace, and only warn if that fails: an unreachable source must not keep the service down."""
    try:
        with open_curator(context) as curator:
            report = curator.sync()
    except SempkgAgentError as error:
        warn([f"The workspace was not synced. {error}"])
    else:
        warn([*report.warnings, *(f"{failure.bundle} was not synced. {failure.reason}" for failure in report.failed)])
