"""A backbone's list of layers, and passes through only a part of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

_CPU_LAYERS = 4


class _Reached(Exception):
    """Ends a forward pass that has gone as far as it needs to."""


@dataclass(frozen=True)
class Stack:
    holder: nn.Module
    name: str

    @classmethod
    def of(cls, backbone: PreTrainedModel) -> Stack | None:
        """None for a backbone whose layers share their weights, such as ALBERT."""
        depth = getattr(backbone.config, "num_hidden_layers", 0)
        for holder in backbone.base_model.modules():
            for name, child in holder.named_children():
                is_list = isinstance(child, nn.ModuleList) and len(child) == depth
                if is_list and name in ("layer", "layers"):
                    return cls(holder, name)
        return None

    @property
    def layers(self) -> nn.ModuleList:
        return getattr(self.holder, self.name)

    def input_of(self, layer: int, forward: Callable[[], object]) -> Tensor:
        """Runs `forward` only until it reaches the layer."""
        reached: list[Tensor] = []

        def stop(module: nn.Module, args: tuple[Any, ...]) -> None:
            reached.append(args[0])
            raise _Reached

        with self.layers[layer].register_forward_pre_hook(stop), suppress(_Reached):
            forward()
        return reached[0]

    @contextmanager
    def only_from(self, first: int, end: int | None = None) -> Iterator[None]:
        """The backbone's own pass still builds the masks and positions that its layers expect."""
        parts: dict[str, Any] = {self.name: self.layers[first:end]}
        if first and hasattr(self.holder, "conv"):
            # DeBERTa-v2 adds a convolution to whichever layer comes first in the list.
            parts["conv"] = None
        whole = {name: getattr(self.holder, name) for name in parts}
        try:
            for name, part in parts.items():
                setattr(self.holder, name, part)
            yield
        finally:
            for name, part in whole.items():
                setattr(self.holder, name, part)

    @contextmanager
    def entered_at(self, first: int, states: Tensor) -> Iterator[None]:
        """A pass inside the block starts at that layer, with `states` as its input."""
        with (
            self.layers[first].register_forward_pre_hook(lambda _, args: (states, *args[1:])),
            self.only_from(first),
        ):
            yield


def frozen_layers(backbone: PreTrainedModel, learning: int | None, device: str) -> int:
    """How many lower layers stay as they are, given --layers; 0 of those means that all learn."""
    learning = (_CPU_LAYERS if device == "cpu" else 0) if learning is None else learning
    stack = Stack.of(backbone)
    return max(len(stack.layers) - learning, 0) if stack and learning else 0


def keep_lowest_layers(backbone: PreTrainedModel, most: int) -> None:
    stack, config = Stack.of(backbone), backbone.config
    if stack and len(stack.layers) > most:
        del stack.layers[most:]
        config.num_hidden_layers = most
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:most]
