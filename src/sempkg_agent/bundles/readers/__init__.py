"""One module for each format that needs more than decoding. Each imports its library only when it reads."""
