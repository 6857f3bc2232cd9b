"""A marker file that records that there are named tokens, for a process that starts while the database is down."""

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.settings import Settings


class AuthMarker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = Workspace(settings.mcp_workspace).data / "locked"
        self._is_set = False

    def set(self) -> bool:
        """Write the marker. Return whether it will outlast this process, which it does not in a read-only workspace."""
        self._is_set = True
        try:
            self._file.parent.mkdir(exist_ok=True)
            self._file.touch()
        except OSError:
            return self._file.exists()
        return True

    @property
    def is_locked(self) -> bool:
        """Whether the service requires authentication, as far as can be told without the database."""
        if self._settings.locked is not None:
            return self._settings.locked
        return bool(self._settings.auth_token or self._settings.user_header or self._is_set or self._file.exists())
