"""Getting a model ready to run: fetched, converted and quantised once, then kept in the user's cache."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from sempkg_agent.bundles.fingerprint import digest_of, sha256_of
from sempkg_agent.retrieval.encoders import REVISIONS, EncoderError

MODEL, TOKENIZER, USAGE = "model.onnx", "tokenizer.json", "usage.json"
MULTILINGUAL_VOCABULARY = 100_000  # models of one language have a third of this many tokens

_CONVERSION = 3  # raise it when the prepared files change
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_READY_GRAPHS = MODEL, f"onnx/{MODEL}"
_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"  # only embedders have these
_E5_PROMPTS = {"query": "query: ", "passage": "passage: "}  # that family states them only in its model cards


class Usage(NamedTuple):
    """How an embedder was trained to be used."""

    pools_first_token: bool
    """Whether a text's vector is that of its first token, and not the mean of all."""
    query_prefix: str
    passage_prefix: str
    is_multilingual: bool


def prepared(model: str, adapter: Path | None = None) -> Path:
    """Return the folder that holds `model`'s graph and tokenizer. Only the first call for a model needs the network."""
    local = Path(model).expanduser()
    try:
        identity = f"{local.resolve()} {_model_file(local).stat().st_mtime_ns}" if local.is_dir() else model
        key = digest_of(identity, REVISIONS.get(model), adapter and sha256_of(adapter), _CONVERSION)[:16]
        folder = user_cache_path("sempkg-agent") / "encoders" / f"{local.name}-{key}"
        if not (folder / MODEL).exists():
            with FileLock(f"{folder}.lock"):
                if not (folder / MODEL).exists():
                    _convert(local.name, local if local.is_dir() else download(model), adapter, folder)
    except OSError as error:
        raise EncoderError(f"{error.strerror}: {Path(error.filename or model).name}") from None
    except ValueError:
        raise EncoderError(f"its {_CONFIG} is not JSON") from None
    return folder


def download(model: str) -> Path:
    """Fetch a model's files from Hugging Face, and return their folder."""
    from huggingface_hub import hf_hub_download, logging
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(model, name, revision=REVISIONS.get(model)))

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        config, _ = fetch(_CONFIG), fetch(TOKENIZER)
        for choices in [_WEIGHTS] * _is_bert(config.parent) + [*_READY_GRAPHS], [_POOLING], [_PROMPTS]:
            for name in choices:  # the first that is there
                with suppress(EntryNotFoundError):
                    fetch(name)
                    break
    except Exception as error:  # the hub's client lets through the errors of several libraries
        raise EncoderError("it could not be downloaded from Hugging Face") from error
    return config.parent


def _convert(name: str, source: Path, adapter: Path | None, folder: Path) -> None:
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from sempkg_agent.retrieval.encoders.bert import with_adapter, write_graph

    folder.mkdir(exist_ok=True)
    shutil.copyfile(source / TOKENIZER, folder / TOKENIZER)
    draft = folder / f"draft-{MODEL}"
    try:
        if (file := _model_file(source)).name == _WEIGHTS:
            weights = with_adapter(load_file(file), load_file(adapter) if adapter else {})
            write_graph(json.loads((source / _CONFIG).read_bytes()), weights, draft)
        else:
            onnx.save(onnx.load(file), draft)  # which takes in weights that are kept beside it
        (folder / USAGE).write_text(json.dumps(_usage(name, source)), "utf-8")
    except (KeyError, ValueError, SafetensorError, DecodeError, onnx.checker.ValidationError) as error:
        raise EncoderError("it has neither BERT weights in safetensors nor a sound model.onnx") from error
    draft.replace(folder / MODEL)


def _model_file(source: Path) -> Path:
    """Return a BERT model's weights, which convert to a faster graph, or else a ready graph."""
    ready = next((source / name for name in _READY_GRAPHS if (source / name).exists()), None)
    return ready if ready and not ((source / _WEIGHTS).exists() and _is_bert(source)) else source / _WEIGHTS


def _is_bert(source: Path) -> bool:
    config = _optional_json(source / _CONFIG)
    return (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")


def _usage(name: str, source: Path) -> Usage:
    """Read the files that sentence-transformers saves with a model. Where an export lacks them, go by its name."""
    config, pooling, saved = (_optional_json(source / each) for each in (_CONFIG, _POOLING, _PROMPTS))
    prompts, family = saved.get("prompts") or {}, name.lower().split("-")
    if not any(prompts.values()) and "e5" in family:
        prompts = _E5_PROMPTS
    return Usage(
        pools_first_token=bool(pooling.get("pooling_mode_cls_token")) if pooling else "bge" in family,
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("passage") or prompts.get("document") or "",
        is_multilingual=config.get("vocab_size", 0) >= MULTILINGUAL_VOCABULARY,
    )


def _optional_json(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}
