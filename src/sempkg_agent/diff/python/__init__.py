"""Resolving the names of Python code."""
