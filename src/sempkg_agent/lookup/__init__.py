"""One fact from an equipment record, for an agent that must never be stalled or misled (docs/reference/lookup.md)."""
