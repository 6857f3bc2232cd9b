"""Encoders other than the defaults: ready graphs, and rerankers with two labels."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file

from sempkg_agent.retrieval.encoders import EncoderError, Encoders
from sempkg_agent.retrieval.encoders.cache import download
from sempkg_agent.settings import DEFAULT_RERANK_MODEL


@pytest.fixture
def reranker_files(tmp_path, monkeypatch):
    try:
        files = download(DEFAULT_RERANK_MODEL)
    except EncoderError as error:
        pytest.skip(str(error))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return files


@pytest.fixture
def exported(reranker_files, tmp_path):
    """A folder with a graph such as exporters write. A token's vector is its id, and then its mask."""

    def exported(name, place="model.onnx"):
        (folder := tmp_path / name).joinpath("onnx").mkdir(parents=True)
        shutil.copy(reranker_files / "tokenizer.json", folder)
        (folder / "config.json").write_text(json.dumps({"model_type": "xlm-roberta"}))
        names = "input_ids", "attention_mask"
        nodes = [
            *(helper.make_node("Unsqueeze", [each, "axis"], [f"{each}_column"]) for each in names),
            helper.make_node("Concat", [f"{each}_column" for each in names], ["both"], axis=2),
            helper.make_node("Cast", ["both"], ["last_hidden_state"], to=TensorProto.FLOAT),
        ]
        inputs = [helper.make_tensor_value_info(each, TensorProto.INT64, ["batch", "length"]) for each in names]
        output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, name, inputs, [output], [numpy_helper.from_array(np.array([2]), "axis")])
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / place)
        return folder

    return exported


@pytest.mark.parametrize("place", ["model.onnx", "onnx/model.onnx"])
def test_a_ready_graph_runs_as_it_is(exported, place):
    embedder = Encoders("off", str(exported("ready", place))).embedder()
    assert embedder.token_vectors(["oil"])[0].tolist() == [[token, 1] for token in embedder.tokenize("oil").ids]


def test_an_export_of_bge_or_e5_is_used_as_it_was_trained(exported):
    bge, e5 = (Encoders("off", str(exported(name))).embedder().usage for name in ("bge-small-en", "e5-small-v2"))
    assert (bge.pools_first_token, e5.pools_first_token, e5.query_prefix) == (True, False, "query: ")


def test_a_model_of_the_wrong_kind_or_a_broken_graph_is_done_without(exported):
    encoders = Encoders(str(exported("embedder")), str(broken := exported("broken")))
    (broken / "model.onnx").write_text("version https://git-lfs.example/spec/v1")
    assert (encoders.reranker(), encoders.embedder()) == (None, None)
    assert ("not a reranker" in encoders.warnings[0], "sound model.onnx" in encoders.warnings[1]) == (True, True)


def test_two_labels_give_the_score_that_one_would(reranker_files, tmp_path):
    (folder := tmp_path / "two").mkdir()
    for name in "config.json", "tokenizer.json":
        shutil.copy(reranker_files / name, folder)
    weights = load_file(reranker_files / "model.safetensors")
    for name in "classifier.weight", "classifier.bias":
        weights[name] = np.concatenate([-weights[name] / 2, weights[name] / 2])
    save_file(weights, folder / "model.safetensors")
    pair = "When is the oil changed?", ["The oil is changed yearly.", "Owls hunt at night."]
    two, one = (Encoders(str(each)).reranker().scores(*pair) for each in (folder, reranker_files))
    assert two == pytest.approx(one, abs=0.01)
