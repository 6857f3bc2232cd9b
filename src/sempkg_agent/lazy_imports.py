"""Importing large libraries in the background of a running service."""

import threading

QUIET_SECONDS = 3  # the first requests after a start have the processor to themselves

IMPORTING = threading.RLock()
"""Threads that enter an import cycle at different modules fail each other, so they go one at a time."""
