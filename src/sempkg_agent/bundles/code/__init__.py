"""Parsing source code into symbols, and resolving the references between them."""
