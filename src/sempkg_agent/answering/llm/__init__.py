"""Answers from a language model. Only `agent`, `compat`, `completion`, `provider` and `tools` import pydantic-ai."""
