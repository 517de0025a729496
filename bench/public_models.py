"""Exports full-size public models, and rewrites each with ONNX Runtime and onnxslim.

Usage: public_models.py FOLDER. It needs torch and transformers 4.46, and downloads about 1.2 GB from Hugging Face.
"""

import sys
from pathlib import Path
from typing import Any

import onnxruntime
import onnxslim
import torch
import transformers

TOKENS = torch.arange(128).reshape(1, -1)
IMAGE = {"pixel_values": torch.zeros(1, 3, 224, 224)}
MODELS = {
    "minilm": (
        "AutoModel",
        "sentence-transformers/all-MiniLM-L6-v2",
        {"input_ids": TOKENS, "attention_mask": TOKENS * 0 + 1},
    ),
    "resnet50": ("AutoModelForImageClassification", "microsoft/resnet-50", IMAGE),
    "vit": ("AutoModelForImageClassification", "google/vit-base-patch16-224", IMAGE),
    "gpt2": ("AutoModelForCausalLM", "openai-community/gpt2", {"input_ids": TOKENS}),
    "whisper": (
        "AutoModelForSpeechSeq2Seq",
        "openai/whisper-tiny",
        {"input_features": torch.zeros(1, 80, 3000), "decoder_input_ids": TOKENS[:, :16]},
    ),
}


def export(kind: str, name: str, inputs: dict[str, Any], path: Path) -> None:
    model = getattr(transformers, kind).from_pretrained(name, attn_implementation="eager").eval()
    model.config.use_cache = False
    by_keyword = model.forward
    model.forward = lambda *values: by_keyword(**dict(zip(inputs, values, strict=True)))[0]
    torch.onnx.export(model, tuple(inputs.values()), path, input_names=list(inputs), opset_version=17, dynamo=False)


def main(folder: Path) -> None:
    for part in ("before", "after"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, source in MODELS.items():
        path = folder / f"before/{name}.onnx"
        export(*source, path)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / f"after/{name}.ort.onnx")
        onnxruntime.InferenceSession(path, options)
        onnxslim.slim(str(path), str(folder / f"after/{name}.onnxslim.onnx"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
