"""The service: one ASGI app over one assistant."""
