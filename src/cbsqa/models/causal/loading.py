"""Loads a causal language model or a LoRA adapter: from safetensors only, and with none of its own code."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars
from peft import PeftModel

from cbsqa.errors import InputError
from cbsqa.models.causal.language_model import LanguageModel
from cbsqa.models.causal.names import is_hub_name
from cbsqa.text import tidy

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", ADAPTER_WEIGHTS]


@contextmanager
def _loading(name: str) -> Iterator[None]:
    disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except Exception as error:  # The hub's, the network's and the file formats' errors share no base class.
        raise InputError(f"Cannot load the language model {name!r}: {tidy(str(error))[:300]}") from error


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    if not is_hub_name(name):
        raise InputError("it is neither a folder nor a Hugging Face name (owner/model)")
    return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"]))


def _placement() -> tuple[str, torch.dtype]:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    native = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16")
    return "cpu", torch.bfloat16 if native else torch.float32


def load_base(name: str) -> LanguageModel:
    with _loading(name):
        folder, (device, dtype) = _folder(name), _placement()
        if (folder / ADAPTER_CONFIG).exists():
            raise InputError("it is an adapter, and this needs a base model")
        if not (folder / "config.json").is_file() or not any(folder.glob("model*.safetensors")):
            raise InputError("it needs a config.json and weights as safetensors")
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        network, report = loaded
        if report["missing_keys"] or type(network.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise InputError("its weights are not those of a causal language model")
        if not {"position_ids", "cache", "logits_to_keep"} <= {*inspect.signature(network.forward).parameters}:
            raise InputError(f"the architecture {network.config.model_type} cannot score a tree of continuations")
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, split_special_tokens=True
        )
        model = LanguageModel(network.to(device).eval(), tokenizer)
        if not all(model.tokens(["a"])):
            raise InputError("it has no tokenizer")
        return model


def load_language_model(name: str) -> LanguageModel:
    with _loading(name):
        folder = _folder(name)
        is_adapter = (folder / ADAPTER_CONFIG).exists()
        if is_adapter and not (folder / ADAPTER_WEIGHTS).is_file():
            raise InputError(f"the adapter has no {ADAPTER_WEIGHTS}")
        if not is_adapter and any(folder.glob("*.resume")):
            raise InputError("its training has not finished; run the same `cbsqa train` again")
    if not is_adapter:
        return load_base(name)
    with _loading(name):
        base = load_base(json.loads((folder / ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"])
        tuned: Any = PeftModel.from_pretrained(base.network, folder)
        return LanguageModel(tuned.merge_and_unload().eval(), base.tokenizer)
