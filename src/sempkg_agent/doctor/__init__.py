"""Check an installation, area by area. A failure in one area hides nothing in the next."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import SecretStr

from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.doctor.database import check_database
from sempkg_agent.doctor.models import check_encoders, check_models
from sempkg_agent.doctor.report import Check, Finding, Report, fault_from_message
from sempkg_agent.doctor.servers import check_servers
from sempkg_agent.doctor.settings import check_settings
from sempkg_agent.doctor.workspace import check_indexes, check_workspace
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.settings import Settings

MIN_SECRET_CHARS = 8  # a shorter value, such as `off`, is as likely to be a word of ours


def run_checks(workspace: Path | None = None, progress: Progress = silent) -> Report:
    """Run every check and return the report. It changes only what is disposable: indexes, and the cache of encoders."""
    settings, invalid, findings = check_settings(workspace)
    areas: dict[str, Callable[[], Iterable[Finding]]] = {"settings": lambda: findings}
    if settings:
        areas |= {
            "workspace": lambda: check_workspace(settings),
            "indexes": lambda: check_indexes(settings, progress),
            "encoders": lambda: check_encoders(settings),
            "database": lambda: check_database(settings),
            "model": lambda: asyncio.run(check_models(settings, invalid)),
            "mcp": lambda: asyncio.run(check_servers(settings)),
        }
    checks = []
    for area, check in areas.items():
        progress(f"Checking the {area}", 0, None)
        checks += [
            Check(area=area, status=status, finding=_redact(text, settings), fix=fix and _redact(fix, settings))
            for status, text, fix in _run_check(check)
        ]
    return Report(faults=sum(check.status == "fault" for check in checks), checks=checks)


def _run_check(check: Callable[[], Iterable[Finding]]) -> Iterable[Finding]:
    """Yield a check's findings, and turn an exception into one more."""
    try:
        yield from check()
    except SempkgAgentError as error:
        yield fault_from_message(str(error))
    except OSError as error:
        yield Finding("fault", f"A file could not be used: {error}.", "Check its permissions and the free space.")
    except Exception as error:  # noqa: BLE001 - its text may hold a secret, and the next area is still to be checked
        yield Finding("fault", f"The check itself failed ({type(error).__name__}).", "Report this as a bug.")


def _redact(text: str, settings: Settings | None) -> str:
    """Replace each secret in `text` by its setting's name.

    A report gets pasted into tickets, and it quotes errors that others wrote.
    """
    for name, value in settings or ():
        if isinstance(value, SecretStr) and len(value) >= MIN_SECRET_CHARS:
            text = text.replace(value.get_secret_value(), f"<{name.upper()}>")
    return text
