"""Where evidence comes from: the workspace's own indexes, or an MCP server. Backends retrieve, and do not answer."""
