"""Getting a model ready to run: fetched, converted and quantised once, then kept in the user's cache."""

import hashlib
import json
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sempkg_agent.retrieval.encoders import EncoderError

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"

_CONVERSION = 1  # raise it when the graph changes
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"


def prepared(model: str) -> Path:
    """The folder that holds `model`'s graph and tokenizer. Only the first call for a model needs the network."""
    local = Path(model).expanduser()
    try:
        identity = f"{local.resolve()} {(local / _WEIGHTS).stat().st_mtime_ns}" if local.is_dir() else model
        key = hashlib.sha256(f"{identity} {_CONVERSION}".encode()).hexdigest()[:16]
        folder = user_cache_path("sempkg-agent") / "encoders" / f"{local.name}-{key}"
        if not (folder / MODEL).exists():
            with FileLock(f"{folder}.lock"):
                if not (folder / MODEL).exists():
                    _convert(local if local.is_dir() else _download(model), folder)
    except OSError as error:
        raise EncoderError(f"{error.strerror}: {Path(error.filename or model).name}") from None
    return folder


def _download(model: str) -> Path:
    from huggingface_hub import hf_hub_download, logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        files = [hf_hub_download(model, name) for name in (_CONFIG, TOKENIZER, _WEIGHTS)]
    except Exception as error:  # the hub's client lets through the errors of several libraries
        raise EncoderError("it could not be downloaded from Hugging Face") from error
    return Path(files[0]).parent


def _convert(source: Path, folder: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from sempkg_agent.retrieval.encoders.bert import write_graph

    folder.mkdir(exist_ok=True)
    shutil.copyfile(source / TOKENIZER, folder / TOKENIZER)
    draft = folder / f"draft-{MODEL}"
    try:
        write_graph(json.loads((source / _CONFIG).read_bytes()), load_file(source / _WEIGHTS), draft)
    except (KeyError, ValueError, SafetensorError) as error:
        raise EncoderError("it is not a BERT model with safetensors weights") from error
    draft.replace(folder / MODEL)
