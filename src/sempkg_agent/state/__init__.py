"""The state database, for what outlives a process: conversations, spend, tokens, tasks and cached answers."""
