"""Answers explained by a language model. Only `agent`, `provider`, `repairs` and `tools` import pydantic-ai."""
