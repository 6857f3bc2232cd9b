"""The outcomes of a run so far, a line each, so that a run that is stopped or killed keeps what it paid for."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from sempkg_agent.evaluation.files import writing
from sempkg_agent.evaluation.report import Setup
from sempkg_agent.evaluation.scoring import Outcome


class _Line(BaseModel):
    format: Literal[1]
    setup: str
    outcome: Outcome


class Journal:
    def __init__(self, file: Path, setup: Setup) -> None:
        """Opening it proves that the folder can be written, before anything is spent."""
        self.file, self._setup = file, setup.digest
        self.kept: dict[str, Outcome] = {}
        """What an earlier run finished with the same corpus, model and settings."""
        self.stale = 0
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a+b") as lines:
                lines.seek(0)
                for text in lines:
                    self._recall(text)

    def add(self, outcome: Outcome) -> None:
        # The line end comes first, so that a line which a crash cut short spoils no other.
        with writing(self.file), self.file.open("ab") as lines:
            lines.write(f"\n{_Line(format=1, setup=self._setup, outcome=outcome).model_dump_json()}".encode())

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)

    def _recall(self, text: bytes) -> None:
        with suppress(ValidationError):  # its case is asked again
            line = _Line.model_validate_json(text)
            if line.setup == self._setup:
                self.kept[line.outcome.id] = line.outcome
            else:
                self.stale += 1
