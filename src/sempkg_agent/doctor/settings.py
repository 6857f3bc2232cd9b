"""Check the settings, and load them so that the other checks can go on past one that is not valid."""

import logging
import re
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sempkg_agent.answering.llm.prompts import persona
from sempkg_agent.doctor.report import Finding, fault_from_message
from sempkg_agent.errors import UsageError, describe_invalid
from sempkg_agent.settings import PREFIX, Settings, load_settings

_FIX = "Correct it in the environment or in .env."
_MAX_WARNINGS = 10_000


def check_settings(workspace: Path | None) -> tuple[Settings | None, set[str], list[Finding]]:
    """Return the settings, the names of the invalid ones, and the findings.

    An invalid setting is left at its default. The settings are None if they cannot be read at all.
    """
    log, captured = logging.getLogger(Settings.__module__), BufferingHandler(_MAX_WARNINGS)
    log.addHandler(captured)
    try:
        settings, invalid, findings = load_settings(workspace), set[str](), list[Finding]()
    except UsageError:
        try:
            settings, invalid, findings = _load_with_defaults(workspace)
        except UsageError as error:
            return (
                None,
                set(),
                [fault_from_message(str(error)), Finding("note", "Nothing else can be checked until then.")],
            )
    finally:
        log.removeHandler(captured)
    findings += [
        fault_from_message(record.getMessage(), "Correct its name, or unset it.") for record in captured.buffer
    ]
    try:
        persona(settings)
    except UsageError as error:
        findings.append(fault_from_message(str(error)))
    return settings, invalid, findings or [Finding("ok", "All are valid.")]


def _load_with_defaults(workspace: Path | None) -> tuple[Settings, set[str], list[Finding]]:
    """Load the settings with each invalid one reset to its default."""
    fields = {str(field.validation_alias or name): field for name, field in Settings.model_fields.items()}
    given: dict[str, Any] = {"mcp_workspace": workspace} if workspace else {}
    invalid, findings = set[str](), list[Finding]()
    while True:
        try:
            return Settings(**given), invalid, findings
        except ValidationError as error:
            blamed = set()
            for problem in error.errors():
                name, *within = problem["loc"] or [""]
                place = [f"{PREFIX}{name}".upper() if name in Settings.model_fields else name, *within]
                findings.append(Finding("fault", f"{describe_invalid([{**problem, 'loc': place}])}.", _FIX))
                # A rule over several settings has no place of its own, but names them.
                blamed |= {str(name)} if name else set(re.findall(r"\w+", problem["msg"].replace(PREFIX, "").lower()))
            if not (new := (blamed & fields.keys()) - invalid):
                raise UsageError(f"{describe_invalid(error.errors())}. {_FIX}") from None
            invalid |= new
            given |= {name: fields[name].default for name in new}
