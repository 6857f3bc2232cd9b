"""Logging: one line a record, with its request's id and with secrets redacted."""

import logging
import re
import secrets
import traceback
from contextvars import ContextVar

from pydantic import SecretStr

from sempkg_agent.settings import Settings
from sempkg_agent.state.tokens import TOKEN_PATTERN

MIN_SECRET_CHARS = 6  # hiding a shorter one would blot out ordinary words
_USABLE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_request_id = ContextVar("request_id", default="-")


def begin_request(incoming_id: str) -> str:
    """Set and return the current request's id. A proxy's id is kept, so that its log and ours can be joined."""
    _request_id.set(incoming_id if _USABLE_ID.fullmatch(incoming_id) else secrets.token_hex(8))
    return _request_id.get()


def report_error(error: BaseException) -> str:
    """Log an unexpected exception, and return a message that is safe to show a client."""
    logging.getLogger(__name__).error("A request failed.", exc_info=error)
    return f"The service failed. Try again, or give its operator the request id {_request_id.get()}."


class RedactingFormatter(logging.Formatter):
    """Formats a record with secrets masked.

    An exception is shown by its type and its frames: its text may quote a key, a URL or a question.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        values = [value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)]
        self._secrets = [secret for secret in values if len(secret) >= MIN_SECRET_CHARS]

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().strip().replace("\r", "\\r").replace("\n", "\\n")
        text = f"{self.formatTime(record)} {record.levelname} [{_request_id.get()}] {message}"
        if record.exc_info and (error := record.exc_info[1]):
            text += f"\n{''.join(traceback.format_tb(error.__traceback__))}  {type(error).__name__}"
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return TOKEN_PATTERN.sub("***", text)


def configure(settings: Settings) -> None:
    """Set up logging. `LOG_LEVEL` applies to our own records only: the libraries' debug records hold whole requests."""
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(settings))
    level = logging.getLevelNamesMapping()[settings.log_level]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("sempkg_agent").setLevel(level)
    # Its other records repeat each refusal, with what the client sent.
    logging.getLogger("a2a.server.routes.jsonrpc_dispatcher").addFilter(lambda record: bool(record.exc_info))
