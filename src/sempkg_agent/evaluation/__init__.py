"""Proving how well the assistant answers, and finding what it lacks."""
