"""Reading the settings so that the other checks can go on past one that is not valid."""

import logging
import re
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sempkg_agent.answering.llm.prompts import persona
from sempkg_agent.doctor.report import Finding, fault_from
from sempkg_agent.errors import UsageError, describe_invalid
from sempkg_agent.settings import PREFIX, Settings, env_file_encoding, load_settings

_FIX = "Correct it in the environment or in .env."
_MAX_WARNINGS = 10_000


def check_settings(workspace: Path | None) -> tuple[Settings | None, set[str], list[Finding]]:
    """The settings, if they can be read at all; the names of those left at their defaults as invalid; the findings."""
    log, heard = logging.getLogger(Settings.__module__), BufferingHandler(_MAX_WARNINGS)
    log.addHandler(heard)
    try:
        settings, invalid, findings = load_settings(workspace), set[str](), list[Finding]()
    except UsageError:
        try:
            settings, invalid, findings = _salvaged(workspace)
        except UsageError as error:
            return None, set(), [fault_from(str(error)), Finding("note", "Nothing else can be checked until then.")]
    finally:
        log.removeHandler(heard)
    findings += [fault_from(record.getMessage(), "Correct its name, or unset it.") for record in heard.buffer]
    try:
        persona(settings)
    except UsageError as error:
        findings.append(fault_from(str(error)))
    return settings, invalid, findings or [Finding("ok", "All are valid.")]


def _salvaged(workspace: Path | None) -> tuple[Settings, set[str], list[Finding]]:
    fields = {str(field.validation_alias or name): field for name, field in Settings.model_fields.items()}
    given: dict[str, Any] = {"mcp_workspace": workspace} if workspace else {}
    invalid, findings = set[str](), list[Finding]()
    while True:
        try:
            return Settings(_env_file_encoding=env_file_encoding(), **given), invalid, findings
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
