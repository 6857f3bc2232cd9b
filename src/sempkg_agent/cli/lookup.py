"""The `lookup` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from sempkg_agent.cli.ask import open_assistant, run_with
from sempkg_agent.cli.terminal import Json, out, print_json
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.lookup import LookupAnswer, LookupRequest

if TYPE_CHECKING:
    from sempkg_agent.assistant.assistant import Assistant

app = typer.Typer()


@app.command()
def lookup(
    context: typer.Context,
    cell_id: Annotated[str, typer.Argument(help="The cell. Its record is the bundle cell-ID, unless KB_MCP is set.")],
    question: Annotated[str, typer.Argument(help="About one value.")],
    json: Json = False,
) -> None:
    """Look up one fact in an equipment record.

    ```
    sempkg-agent add turbine.json --name cell-2
    sempkg-agent lookup 2 "At what shaft speed does it trip?"
    ```
    """
    request = LookupRequest(cell_id=cell_id, question=question)
    assistant = open_assistant(context)
    result = run_with(assistant, _warm_lookup(assistant, request))
    if json:
        print_json(result)
        return
    out.print(strip_controls(result.answer), soft_wrap=True)
    if result.source is not None:
        out.print(f"{strip_controls(result.source)} (confidence {result.confidence})", style="dim", soft_wrap=True)


async def _warm_lookup(assistant: "Assistant", request: LookupRequest) -> LookupAnswer:
    await assistant.lookups.service.warm()
    return await assistant.lookup(request)
