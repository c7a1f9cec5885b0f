"""Makes the 8-bit ONNX copy of an encoder that `Encoder` runs."""

import logging
import shutil
import tempfile
import warnings
from pathlib import Path

import onnx
from huggingface_hub.utils.tqdm import disable_progress_bars
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer

from cbsqa.extras import needing
from cbsqa.retrieval.encoder_bert import plain_bert, unloadable, write_bert
from cbsqa.retrieval.encoder_tokens import MAX_TOKENS, TOKENIZER_FILE


def _write_full(name: str, target: Path) -> tuple[Tokenizer, str]:
    disable_progress_bars()
    try:
        if folder := plain_bert(name):
            return write_bert(folder, target)
    except Exception as error:  # The hub's, the network's and the file formats' errors share no base class.
        raise unloadable(name, error) from error
    with needing("train"):
        from cbsqa.retrieval.encoder_export import export_encoder
    return export_encoder(name, target)


def prepare_encoder(name: str, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        full, small = Path(scratch, "full.onnx"), Path(scratch, target.name)
        tokenizer, padding = _write_full(name, full)
        tokenizer.enable_truncation(MAX_TOKENS)
        tokenizer.enable_padding(pad_id=tokenizer.token_to_id(padding), pad_token=padding)
        tokenizer.save(str(target.with_name(TOKENIZER_FILE)))
        logging.disable(logging.WARNING)  # The quantiser advises on the root logger.
        try:
            quantize_dynamic(
                full,
                small,
                per_channel=True,
                reduce_range=True,  # Avoids overflow on processors without VNNI.
                weight_type=QuantType.QInt8,
                use_external_data_format=True,  # Weights in a file of their own are mapped, not read.
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
        finally:
            logging.disable(logging.NOTSET)
        shutil.copymode(small, weights := small.with_name(f"{small.name}.data"))
        # The model last: once it is there, the encoder counts as prepared.
        for path in (weights, small):
            path.replace(target.with_name(path.name))
