"""Retrieval through another process: the original `sempkg mcp`, or our own `mcp`."""
