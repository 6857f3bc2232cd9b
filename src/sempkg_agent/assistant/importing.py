"""The lock for threads that import a large library."""

import threading

IMPORTING = threading.RLock()
"""Threads that enter an import cycle at different modules fail each other, so they go one at a time."""
