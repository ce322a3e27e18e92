"""Exports the models that compare.py is used with, by both of PyTorch's exporters, into a folder.

Needs torch, transformers and onnxscript. ResNet-18 and MobileNetV2 get random weights.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

TOKENS = {0: "batch", 1: "sequence"}


class Case(NamedTuple):
    model: Any
    forward: Callable[..., Any]
    inputs: dict[str, tuple[Any, dict[int, str]]]  # an example of each, and its named axes


def classifier(model: Any) -> Case:
    return Case(model, lambda x: model(x).logits, {"pixels": (torch.randn(2, 3, 224, 224), {0: "batch"})})


def untrained(model: Any) -> Case:
    """One batch sets each norm's statistics, so that values keep a sensible scale."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.bias.data.normal_(0, 0.1)
    model.train()(torch.randn(2, 3, 224, 224))
    return classifier(model)


def bert() -> Case:
    model = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    ids = torch.randint(5, 1000, (2, 9))
    inputs = {"input_ids": (ids, TOKENS), "attention_mask": (torch.ones_like(ids).tril(6), TOKENS)}
    return Case(model, lambda ids, mask: model(ids, attention_mask=mask).last_hidden_state, inputs)


def gpt2() -> Case:
    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(12):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    inputs = {
        "input_ids": (torch.randint(5, 1000, (2, 9)), TOKENS),
        "attention_mask": (torch.ones(2, 14, dtype=torch.long), {0: "batch", 1: "total"}),
        "position_ids": (torch.arange(5, 14).repeat(2, 1), TOKENS),
    }
    past = {f"past.{at}": (torch.randn(2, 12, 5, 64), {0: "batch", 2: "past"}) for at in range(24)}
    return Case(model, forward, inputs | past)


RESNET18 = {"layer_type": "basic", "depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512]}
CASES: dict[str, Callable[[], Case]] = {
    "resnet18": lambda: untrained(
        transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000, **RESNET18))
    ),
    "resnet50": lambda: classifier(
        transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    ),
    "mobilenetv2": lambda: untrained(
        transformers.MobileNetV2ForImageClassification(
            transformers.MobileNetV2Config(num_labels=1000, tf_padding=False)
        )
    ),
    "bert": bert,
    "gpt2": gpt2,
}


def export(case: Case, stem: Path) -> None:
    module = torch.nn.Module()
    module.model, module.forward = case.model, lambda *inputs: case.forward(*inputs)
    examples = tuple(example for example, _ in case.inputs.values())
    axes = {name: named for name, (_, named) in case.inputs.items()}
    for suffix, options in [
        (".onnx", {"dynamo": False, "dynamic_axes": axes, "opset_version": 14}),
        ("-dynamo.onnx", {"dynamo": True, "dynamic_shapes": (tuple(axes.values()),)}),
    ]:
        torch.onnx.export(module.eval(), examples, f"{stem}{suffix}", input_names=list(axes), **options)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"usage: export_models.py FOLDER [{' | '.join(CASES)}]...")
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or CASES:
        torch.manual_seed(0)
        export(CASES[name](), Path(sys.argv[1]) / name)
