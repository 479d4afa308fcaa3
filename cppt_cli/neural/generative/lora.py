"""Low-rank adapters (equation 7), through peft."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from transformers.pytorch_utils import Conv1D

from cppt_cli.neural.generative.language_model import LanguageModel


@contextmanager
def new_adapter(model: LanguageModel, rank: int, seed: int) -> Iterator[Any]:
    """Inside the block, the model runs through an adapter, and only that can learn."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        adapted = _with_adapter(model, rank)
    try:
        yield adapted
    finally:
        adapted.unload()


def save_adapter(adapted: Any, file: Path) -> None:
    save_file(_own_weights(adapted), file)


def merge_adapter(model: LanguageModel, rank: int, file: Path) -> None:
    """Merged into the weights, it costs no time."""
    adapted, weights = _with_adapter(model, rank), load_file(file)
    if weights.keys() != _own_weights(adapted).keys():
        raise ValueError("the adapter does not fit the model")
    set_peft_model_state_dict(adapted, weights)
    # peft warns that it unties embeddings, in a T5 whose embeddings were never tied.
    with warnings.catch_warnings(action="ignore"):
        adapted.merge_and_unload()


def _with_adapter(model: LanguageModel, rank: int) -> Any:
    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        fan_in_fan_out=any(isinstance(part, Conv1D) for part in model.network.modules()),
    )
    return get_peft_model(model.network, config)


def _own_weights(adapted: Any) -> dict[str, torch.Tensor]:
    # Left to decide about the embeddings, peft would ask the hub.
    return get_peft_model_state_dict(adapted, save_embedding_layers=False)
