"""Fetching sources, reading their files and symbols into bundles, and the workspace that holds the bundles."""
