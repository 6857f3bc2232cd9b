"""The assistant that every transport calls: its turns, caches, privacy rules and refreshes."""
