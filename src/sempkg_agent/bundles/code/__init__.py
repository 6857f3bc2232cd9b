"""Source code as symbols."""
