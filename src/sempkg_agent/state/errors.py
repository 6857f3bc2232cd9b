"""Error messages for the state database, in our own words: a driver's may hold a password, a host or a question."""

import re

_CHECK_ADDRESS = "Check that it runs, and the host and port in SEMPKG_AGENT_STATE_DB."
_CHECK_LOGIN = "Check the user and password in SEMPKG_AGENT_STATE_DB, and the server's pg_hba.conf."
_CHECK_WRITABLE = "Check that SEMPKG_AGENT_STATE_DB names a writable database, or set it to off."

# libpq gives no code for a connection that fails, only its text.
_CAUSES = {
    r"timeout expired": ("its server does not answer", _CHECK_ADDRESS),
    r"Connection refused|Is the server running": ("its server refuses connections", _CHECK_ADDRESS),
    r"resolve host|translate host": ("its host is not known", _CHECK_ADDRESS),
    r"the database system is": ("its server is starting or stopping", "Try again shortly."),
    r"closed the connection|terminating connection|connection is (lost|closed)": ("the connection broke", "Try again."),
    r'authentication failed|no password|pg_hba|role ".*" does not exist': ("the login was refused", _CHECK_LOGIN),
    r'database ".*" does not exist|no such database': (
        "its server has no such database",
        "Create it, with `createdb`.",
    ),
    r"too many (clients|connections)|slots are reserved": ("its server is full", "Raise its max_connections."),
    r"no more connections allowed": ("its pooler is full", "Raise its max_client_conn."),
    r"permission denied for": ("its user lacks a privilege", "Make that user the database's owner."),
    r"read-only transaction": ("its server is read-only", "Name the primary in SEMPKG_AGENT_STATE_DB."),
    r"disk is full|No space left|disk I/O error": ("its disk is full or failing", "Free some space on that disk."),
    r"lock timeout": ("another process holds a lock in it", "Try again."),
}


def describe_error(error: BaseException) -> str:
    """Return the cause of a database error and its fix, in words that are safe to show anyone."""
    driver_message = str(getattr(error, "orig", error))
    known = (words for pattern, words in _CAUSES.items() if re.search(pattern, driver_message))
    cause, fix = next(known, (type(error).__name__, _CHECK_WRITABLE))
    return f"The state database cannot be used ({cause}). {fix}"


UNRESPONSIVE = describe_error(TimeoutError("timeout expired"))
