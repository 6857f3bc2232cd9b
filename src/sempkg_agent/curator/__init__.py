"""Adding, removing, syncing, embedding and packing the bundles of a workspace."""

from sempkg_agent.curator.curator import Curator
from sempkg_agent.curator.reports import Added, Packed, SyncReport, SyncStatus

__all__ = ["Added", "Curator", "Packed", "SyncReport", "SyncStatus"]
