"""Answering across two versions of one package. docs/upgrading.md describes it."""
