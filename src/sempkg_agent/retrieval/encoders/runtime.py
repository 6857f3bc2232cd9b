"""Running the encoders on onnxruntime."""

import json
import math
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
_INTEGERS = {"tensor(int32)": np.int32, "tensor(int64)": np.int64}


class QuestionVectors(NamedTuple):
    direction: NDArray[np.float32]
    """The whole question, of unit length."""
    tokens: NDArray[np.float32]
    """A row of unit length for each token."""
    weights: NDArray[np.float32]
    """How much each token matters. They add up to 1."""


class _Encoder:
    max_tokens: int
    kind: str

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
        try:
            self._inputs = {each.name: _INTEGERS[each.type] for each in self._session.get_inputs()}
            fits = self._fits(self._run("sample").shape)
        except Exception as error:
            raise EncoderError("its graph takes other inputs than tokens, their types and their mask") from error
        if not fits:
            raise EncoderError(f"it is not {self.kind}")

    def _fits(self, output_shape: tuple[int, ...]) -> bool:
        raise NotImplementedError

    def tokenize(self, text: str | tuple[str, str]) -> Encoding:
        return self._tokenizer.encode(text, padding=None, truncation=Truncation(self.max_tokens))

    def _run(self, text: str | tuple[str, str]) -> NDArray[Any]:
        encoding = self.tokenize(text)
        ids, types = encoding.ids, encoding.type_ids
        ours = {"ids": ids, "types": types}
        values = ours | {"input_ids": ids, "token_type_ids": types, "attention_mask": [1] * len(ids)}
        inputs = {name: np.array([values[name]], integer) for name, integer in self._inputs.items()}
        return np.asarray(self._session.run(None, inputs)[0][0])


class SentenceEncoder(_Encoder):
    max_tokens = 160
    kind = "an embedder with a vector for each token"

    def _fits(self, output_shape: tuple[int, ...]) -> bool:
        return len(output_shape) == 2 and output_shape[0] > 1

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
    kind = "a reranker with one label or two"

    def _fits(self, output_shape: tuple[int, ...]) -> bool:
        return math.prod(output_shape) <= 2

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers, as logits: about -11 for nothing in common, over 5 for a direct answer."""
        outputs = _CORES.map(self._run, ((question, passage) for passage in passages))
        return [_log_odds(output.ravel()) for output in outputs]


def _log_odds(logits: NDArray[np.float32]) -> float:
    """Return the logit of relevance. Of two labels, the second is the relevant one."""
    return float(logits[1] - logits[0] if len(logits) == 2 else logits[0])


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
