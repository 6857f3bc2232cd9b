"""Running the encoders on onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from sempkg_agent.retrieval.encoders import EncoderError
from sempkg_agent.retrieval.encoders.cache import MODEL, TOKENIZER, prepared

# One sequence to a core is faster than all cores on each, and bounds the work however many questions arrive.
_CORES = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), thread_name_prefix="encoder")


class _Encoder:
    max_tokens: int

    def __init__(self, model: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import; on by default, it reports to its maker
        import onnxruntime

        self.model = model
        folder = prepared(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(folder / MODEL, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise EncoderError(f"its copy is damaged; delete {folder.name} from the cache") from error

    def _run(self, text: str | tuple[str, str]) -> NDArray[Any]:
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(self.max_tokens))
        inputs = {"ids": np.array([encoding.ids], np.int32), "types": np.array([encoding.type_ids], np.int32)}
        return np.ravel(self._session.run(None, inputs)[0])


class SentenceEncoder(_Encoder):
    max_tokens = 160

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text."""
        rows = np.stack(list(_CORES.map(self._run, texts)))
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


class CrossEncoder(_Encoder):
    max_tokens = 320

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers, as logits: about -11 for nothing in common, over 5 for a direct answer."""
        return [float(output[0]) for output in _CORES.map(self._run, ((question, passage) for passage in passages))]
