"""Writes a BERT with mean pooling, such as the default encoder, as an ONNX graph. This needs no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors
from huggingface_hub import snapshot_download
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from cbsqa.errors import InputError
from cbsqa.text import tidy

_SETTINGS = ["config.json", "modules.json", "*_config.json", "config_sentence_transformers.json", "1_Pooling/*.json"]
_CONTENT = ["model.safetensors", "tokenizer.json"]
_FUSED = "com.microsoft"
"""ONNX Runtime's own operators, which do a whole block in one step."""


def unloadable(name: str, error: Exception) -> InputError:
    return InputError(f"Cannot load the encoder {name}: {tidy(str(error))[:200]}")


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _fetched(name: str, files: list[str]) -> Path:
    return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=files))


def plain_bert(name: str) -> Path | None:
    """The folder with the model's files, if `write_bert` can write this model."""
    folder = _fetched(name, _SETTINGS)
    config, pooling = _read(folder / "config.json"), _read(folder / "1_Pooling" / "config.json")
    modules = [module["type"].rpartition(".")[2] for module in _read(folder / "modules.json")]
    modes = {key: value for key, value in pooling.items() if key.startswith("pooling_mode") and value}
    is_plain = (
        (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and modes in ({"pooling_mode_mean_tokens": True}, {"pooling_mode": "mean"})
        and not _read(folder / "sentence_bert_config.json").get("do_lower_case")
        and isinstance(_read(folder / "tokenizer_config.json").get("pad_token"), str)
    )
    if not is_plain:
        return None
    folder = _fetched(name, [*_SETTINGS, *_CONTENT])
    return folder if all((folder / file).is_file() for file in _CONTENT) else None


class _Graph:
    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of an earlier result, or an array. Returns the name of the result."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        result = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], f"make{result}", **attributes))
        return result

    def weight(self, name: str) -> Any:
        return self._weights.get_tensor(name).astype(np.float32, copy=False)

    def dense(self, x: str, name: str) -> str:
        return self.apply("Add", self.apply("MatMul", x, self.weight(f"{name}.weight").T), self.weight(f"{name}.bias"))

    def normalised_sum(self, x: str, y: str, name: str) -> str:
        scale, shift = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self.apply("LayerNormalization", self.apply("Add", x, y), scale, shift, epsilon=epsilon)

    def embedded(self) -> str:
        # Most of the model is this table. The quantiser would hold several copies of it in memory.
        table = self.weight("embeddings.word_embeddings.weight")
        step = np.float32((table.max(initial=0) - table.min(initial=0)) / 255)
        zero = np.round(-table.min(initial=0) / step).astype(np.uint8)
        blocks = np.array_split(table, 16)
        table = np.concatenate([(np.round(block / step) + zero).clip(0, 255).astype(np.uint8) for block in blocks])
        words = self.apply("DequantizeLinear", self.apply("Gather", table, "ids"), step, zero)
        positions = self.weight("embeddings.position_embeddings.weight")
        positions = positions + self.weight("embeddings.token_type_embeddings.weight")[0]
        own = self.apply("Slice", positions, [0], self.apply("Shape", "ids", start=1))
        return self.normalised_sum(words, own, "embeddings")

    def layer(self, x: str, mask: str, name: str) -> str:
        weights, biases = (
            np.concatenate([self.weight(f"{name}.attention.self.{role}.{part}") for role in ("query", "key", "value")])
            for part in ("weight", "bias")
        )
        heads = self._config["num_attention_heads"]
        attended = self.apply("Attention", x, weights.T, biases, mask, num_heads=heads, domain=_FUSED)
        x = self.normalised_sum(self.dense(attended, f"{name}.attention.output.dense"), x, f"{name}.attention.output")
        wide = self.apply("Gelu", self.dense(x, f"{name}.intermediate.dense"), domain=_FUSED)
        return self.normalised_sum(self.dense(wide, f"{name}.output.dense"), x, f"{name}.output")

    def pooled(self) -> str:
        """The sum over the tokens: `Encoder` scales it."""
        x, mask = self.embedded(), self.apply("Cast", "mask", to=onnx.TensorProto.INT32)
        for number in range(self._config["num_hidden_layers"]):
            x = self.layer(x, mask, f"encoder.layer.{number}")
        counted = self.apply("Unsqueeze", self.apply("Cast", "mask", to=onnx.TensorProto.FLOAT), [2])
        return self.apply("ReduceSum", self.apply("Mul", x, counted), [1], keepdims=0)


def write_bert(folder: Path, target: Path) -> tuple[Tokenizer, str]:
    """Returns the model's tokenizer and its padding token."""
    with safetensors.safe_open(folder / "model.safetensors", "np") as weights:
        graph = _Graph(weights, _read(folder / "config.json"))
        output = helper.make_tensor_value_info(graph.pooled(), onnx.TensorProto.FLOAT, ["batch", "size"])
    inputs = [
        helper.make_tensor_value_info(own, onnx.TensorProto.INT64, ["batch", "tokens"]) for own in ("ids", "mask")
    ]
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    whole = helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants)
    onnx.save(helper.make_model(whole, opset_imports=versions, ir_version=8), target)
    return Tokenizer.from_file(str(folder / "tokenizer.json")), _read(folder / "tokenizer_config.json")["pad_token"]
