"""Check that the configured MCP backends start, and offer what is needed of them."""

from contextlib import aclosing

from sempkg_agent.doctor.report import Finding, fault_from_message
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.settings import PREFIX, Settings

RECORD_TOOL = "get_equipment_kb"


async def check_servers(settings: Settings) -> list[Finding]:
    findings = []
    for check, given in ((_check_backend, settings.mcp_command), (_check_records, settings.kb_mcp)):
        if given and (address := given.get_secret_value()).lower() != OFF:
            try:
                findings.append(await check(settings, address))
            except SempkgAgentError as error:
                findings.append(fault_from_message(str(error)))
    return findings or [Finding("ok", "No MCP server is set.")]


async def _check_backend(settings: Settings, command: str) -> Finding:
    from sempkg_agent.backends.mcp import McpBackend, pool_for

    async with aclosing(pool_for(settings.model_copy(update={"mcp_pool_size": 1}), command)) as pool:
        packages = (await McpBackend(pool, Encoders(OFF), settings).installed()).packages
    if not packages:
        return Finding("fault", f"The server of {PREFIX}MCP_COMMAND lists no package.", "Install one in its workspace.")
    return Finding("ok", f"The server of {PREFIX}MCP_COMMAND answers, with {', '.join(packages)}.")


async def _check_records(settings: Settings, address: str) -> Finding:
    from sempkg_agent.backends.connection import Target
    from sempkg_agent.backends.pool import Pool, Timeouts

    async with Pool(Target.parse("KB_MCP", address), timeouts=Timeouts(startup=settings.mcp_startup_timeout)) as pool:
        if all(tool.name != RECORD_TOOL for tool in await pool.tools()):
            return Finding("fault", f"The server of {PREFIX}KB_MCP has no {RECORD_TOOL}.", "Name one that has.")
    return Finding("ok", f"The server of {PREFIX}KB_MCP offers {RECORD_TOOL}.")
