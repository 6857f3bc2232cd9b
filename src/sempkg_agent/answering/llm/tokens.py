"""Counting tokens and money."""

from dataclasses import dataclass
from typing import Protocol

BYTES_PER_TOKEN = 3  # on the safe side: English has about 4, code about 3.5


@dataclass(frozen=True)
class Cost:
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    is_priced: bool = True
    """If not, `usd` is an assumption, which counts against budgets but is never reported."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Meter(Protocol):
    """Tracks spend against budgets: it reserves before each model request and settles after it."""

    async def reserve(self, max_cost: Cost) -> None: ...

    async def settle(self, cost: Cost | None = None) -> None: ...


def estimate_tokens(*texts: str) -> int:
    """Estimate the tokens in `texts`, where no provider has counted them."""
    return sum(len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1 for text in texts)


def clip_to_tokens(text: str, tokens: int) -> str:
    """Truncate `text` to about `tokens`, with a note if anything is cut."""
    if estimate_tokens(text) <= tokens:
        return text
    kept = text.encode(errors="replace")[: max(tokens, 0) * BYTES_PER_TOKEN].decode(errors="ignore")
    return f"{kept}\n[Cut for lack of room.]"
