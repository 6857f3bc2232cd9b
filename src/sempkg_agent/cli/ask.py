"""The `ask` and `search` commands."""

import asyncio
from collections.abc import Awaitable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from sempkg_agent.cli.answers import print_answer, print_excerpt, stream_answer
from sempkg_agent.cli.curating import ensure_sources
from sempkg_agent.cli.terminal import Json, Package, Version, With, out, print_json, progress_display, warn
from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.contract.excerpts import MAX_HITS, SearchRequest
from sempkg_agent.errors import NotInstalledError

if TYPE_CHECKING:
    from sempkg_agent.assistant.assistant import Assistant

HIT_LINES = 8

T = TypeVar("T")

app = typer.Typer()


@app.command()
def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(help="In your own words.")],
    sources: With = None,
    package: Package = None,
    version: Version = None,
    compare_to: Annotated[str | None, typer.Option(metavar="V", help="Ask across this version and the other.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="A model from the catalog.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Begin or continue this conversation.")] = None,
    json: Json = False,
) -> None:
    """Answer a question, with the lines that the answer rests on.

    ```
    sempkg-agent ask --with pypi:flask==3.1.2 "How do I limit the size of uploads?"
    sempkg-agent ask "What does before_first_request do in Flask 2.2?"
    sempkg-agent ask "What breaks if I upgrade?" --package flask@2.2.5 --compare-to 3.1.2
    ```
    """
    from sempkg_agent.assistant.embedding import BackgroundEmbedding

    request = AskRequest(
        prompt=question, model=model, session_id=session, package=package, version=version, compare_to=compare_to
    )
    ensure_sources(context, sources)
    assistant = open_assistant(context)
    catalog = assistant.models()
    if model and all(each.id != model for each in catalog.models):
        warn([f"{model} is not in the catalog, so {catalog.default} answers. Set SEMPKG_AGENT_MODEL to use it."])
    is_unfinished = _embed_briefly(assistant, request)
    answer = run_with(assistant, stream_answer(assistant.stream(request)))
    if json:
        print_json(answer)
    else:
        print_answer(answer, assistant.snapshot.corpus)
    if is_unfinished:
        BackgroundEmbedding(assistant.settings).start(detached=True)
        warn(["Not all passages have vectors yet. `embed` goes on in the background, and answers improve as it does."])


@app.command()
def search(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="Words or identifiers; nothing in it is syntax.")],
    package: Package = None,
    version: Version = None,
    limit: Annotated[int, typer.Option(min=1, max=MAX_HITS, help="How many passages.")] = 10,
    deep: Annotated[bool, typer.Option("--deep", help="Rerank: slower, and better on plain words.")] = False,
    json: Json = False,
) -> None:
    """List the passages that best match.

    ```
    sempkg-agent search send_from_directory --package flask@3.1.2
    sempkg-agent search --limit 3 -- --no-cache
    ```
    """
    request = SearchRequest(query=query, package=package, version=version, limit=limit, deep=deep)
    assistant = open_assistant(context)
    response = run_with(assistant, assistant.search(request))
    if json:
        print_json(response)
        return
    for number, hit in enumerate(response.hits, 1):
        print_excerpt(number, hit, HIT_LINES)
    if not response.hits:
        out.print("Nothing matches. `sempkg-agent list` shows what is installed.")
    warn(response.warnings)


def _embed_briefly(assistant: "Assistant", request: AskRequest) -> bool:
    """Give the bundles that `request` asks about their vectors, and return whether time ran out."""
    from sempkg_agent.assistant.embedding import embed_briefly
    from sempkg_agent.retrieval.follow_ups import in_context

    with suppress(NotInstalledError), progress_display() as progress:  # it may be an MCP backend's package
        question, _ = in_context(request, assistant.snapshot.corpus.packages, None)
        return embed_briefly(question.scope.indexes, assistant.encoders, progress)
    return False


def open_assistant(context: typer.Context) -> "Assistant":
    """Open the workspace's assistant, and show progress while it builds indexes."""
    from sempkg_agent.assistant.assistant import Assistant

    with progress_display() as progress:
        return Assistant(context.obj, progress=progress)


def run_with(assistant: "Assistant", work: Awaitable[T]) -> T:
    """Finish `work`, then close the assistant."""

    async def run_and_close() -> T:
        async with aclosing(assistant):
            return await work

    return asyncio.run(run_and_close())
