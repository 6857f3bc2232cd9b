import json
from contextlib import ExitStack

import pytest
from support.models import scripted_model


@pytest.fixture
def script(monkeypatch):
    """Answer with a scripted model from now on."""
    with ExitStack() as stack:

        def script(*replies, wire="openai"):
            model = stack.enter_context(scripted_model(*replies))
            for name, value in model.environment(wire).items():
                monkeypatch.setenv(name, value)
            return model

        yield script


@pytest.fixture
def golden(tmp_path):
    """Write a set, given as its cases, its text or its bytes."""

    def golden(content, name="golden.yaml"):
        content = json.dumps({"cases": content}) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return golden
