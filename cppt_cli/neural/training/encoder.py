"""A backbone in two parts: frozen layers, whose output is cached, and upper ones that learn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from cppt_cli.errors import InputError
from cppt_cli.models.template import Template
from cppt_cli.monitor import Monitor
from cppt_cli.neural.training.backbone import describe_backbone, load_backbone, weights_digest
from cppt_cli.neural.training.cache import Cache, FrozenStates, Tokens, each_batch
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.stack import Stack
from cppt_cli.scoring.windows import LONGEST_WINDOW, Cutter

Lookup = Callable[[Sequence[Sequence[int]]], list[Tensor]]
"""From texts' token ids to their frozen states, each [length, width] on the CPU."""


def load_encoder(name: str, texts: Iterable[str] = ()) -> tuple[PreTrainedModel, Cutter]:
    """A backbone for reading whole texts. It needs no head, but must be able to read `texts`."""
    backbone, prompts = load_backbone(name, Template(masks=1), trained_head=False, texts=texts)
    frame = prompts.template
    length = min(frame.max_length, LONGEST_WINDOW)
    return backbone, Cutter(prompts.tokenizer_json, frame.opening, frame.closing, length)


class SplitEncoder(nn.Module):
    def __init__(self, backbone: PreTrainedModel, frozen: int) -> None:
        super().__init__()
        if not (stack := Stack.of(backbone)):
            raise InputError("the backbone shares its layers' weights. Use another.")
        self.base, self._stack = backbone.base_model, stack
        self.frozen, self.config = frozen, describe_backbone(backbone)
        self.width: int = backbone.config.hidden_size
        self.requires_grad_(False)
        stack.layers[frozen:].requires_grad_(True)

    def lower(self, ids: Tensor) -> Tensor:
        """What enters the first layer that learns: [rows, length, width] for [rows, length]."""
        return self._stack.input_of(self.frozen, partial(self.base, ids))

    def forward(self, states: Tensor, attention: Tensor | None = None, **options: Any) -> Tensor:
        """The upper layers on `states` [rows, length, width]. `attention` is their mask."""
        with self._stack.entered_at(self.frozen, states):
            ids = states.new_zeros(states.shape[:2], dtype=torch.long)
            return self.base(ids, attention, **options)[0]

    def states(self, texts: Sequence[Sequence[int]], device: Device) -> list[Tensor]:
        """A `Lookup` that computes every time. Without padding, no text affects another."""
        found: dict[int, Tensor] = {}
        with torch.no_grad(), device.autocast():
            for batch, (ids,) in each_batch([*map(Tokens, texts)], device):
                found |= zip(batch, self.lower(ids).to("cpu", device.dtype), strict=True)
        return [found[index] for index in range(len(texts))]

    @contextmanager
    def caching(
        self, texts: Sequence[Sequence[int]], folder: str | None, device: Device, monitor: Monitor
    ) -> Iterator[Lookup]:
        """Reads `texts` once. A `folder`, which is --cache, keeps the states for later runs."""
        upper = {id(weight) for weight in self._stack.layers[self.frozen :].parameters()}
        lower = [weight for weight in self.parameters() if id(weight) not in upper]
        with Cache(folder, self, weights_digest(lower), device, monitor, device.dtype) as cache:
            stored = FrozenStates(cache, SplitEncoder.lower, self.width)
            stored.add([*map(Tokens, texts)] if self.frozen else [])

            def lookup(asked: Sequence[Sequence[int]]) -> list[Tensor]:
                found = [stored.get(Tokens(ids)) for ids in asked]
                missing = [ids for ids, known in zip(asked, found, strict=True) if known is None]
                computed = iter(self.states(missing, device))
                return [(next(computed) if known is None else known).float() for known in found]

            yield lookup


def padded(rows: Sequence[Tensor], device: Device) -> tuple[Tensor, Tensor]:
    """Rows of [length, ...] as one tensor, and where it is not padding."""
    lengths = torch.tensor([len(row) for row in rows])
    present = torch.arange(int(lengths.max())) < lengths[:, None]
    return pad_sequence(list(rows), batch_first=True).to(device.name), present.to(device.name)
