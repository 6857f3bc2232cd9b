"""Running the encoders on onnxruntime."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Encoding, Tokenizer, Truncation

from sempkg_agent.retrieval.encoders import EncoderError
from sempkg_agent.retrieval.encoders.cache import MODEL, TOKENIZER, USAGE, Usage, prepared

# One sequence to a core is faster than all cores on each, and bounds the work however many questions arrive.
_CORES = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), thread_name_prefix="encoder")


class QuestionVectors(NamedTuple):
    direction: NDArray[np.float32]
    """The whole question, of unit length."""
    tokens: NDArray[np.float32]
    """A row of unit length for each token."""
    weights: NDArray[np.float32]
    """How much each token matters. They add up to 1."""


class _Encoder:
    max_tokens: int

    def __init__(self, model: str, adapter: Path | None = None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import; on by default, it reports to its maker
        import onnxruntime

        self.model = model
        folder = prepared(model, adapter)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(folder / MODEL, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
            self.usage = Usage(*json.loads((folder / USAGE).read_bytes()))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise EncoderError(f"its copy is damaged; delete {folder.name} from the cache") from error

    def tokenize(self, text: str | tuple[str, str]) -> Encoding:
        return self._tokenizer.encode(text, padding=None, truncation=Truncation(self.max_tokens))

    def _run(self, text: str | tuple[str, str]) -> NDArray[Any]:
        encoding = self.tokenize(text)
        inputs = {"ids": np.array([encoding.ids], np.int32), "types": np.array([encoding.type_ids], np.int32)}
        return np.asarray(self._session.run(None, inputs)[0][0])


class SentenceEncoder(_Encoder):
    max_tokens = 160

    def token_vectors(self, passages: Sequence[str]) -> list[NDArray[np.float32]]:
        """Return a matrix for each passage, with a row for each token."""
        return list(_CORES.map(self._run, (self.usage.passage_prefix + passage for passage in passages)))

    def pooled(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the vector of a whole text."""
        return np.asarray(tokens[0] if self.usage.pools_first_token else tokens.mean(axis=0), np.float32)


class QuestionEncoder(SentenceEncoder):
    """The embedder as it reads questions. The default one has an adapter, and a learned weight for each token."""

    max_tokens = 96

    def __init__(self, model: str, adapter: Path | None = None) -> None:
        super().__init__(model, adapter)
        self._gate = load_file(adapter)["gate"] if adapter else None

    def encode(self, question: str) -> QuestionVectors:
        tokens, gate = _CORES.submit(self._run, self.usage.query_prefix + question).result(), self._gate
        weights = np.ones(len(tokens), np.float32) if gate is None else np.logaddexp(0, tokens @ gate[:-1] + gate[-1])
        return QuestionVectors(_unit(self.pooled(tokens)), _unit(tokens), weights / weights.sum())


class CrossEncoder(_Encoder):
    max_tokens = 288

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers, as logits: about -11 for nothing in common, over 5 for a direct answer."""
        return [float(output.item()) for output in _CORES.map(self._run, ((question, passage) for passage in passages))]


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
