"""Readers for Word, Excel and PowerPoint files."""
