"""Resolving the names of JavaScript and TypeScript code."""
