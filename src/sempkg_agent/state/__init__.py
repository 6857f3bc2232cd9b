"""What outlives a process: conversations and spend."""
