"""The backbone's lower layers, frozen, as the span model's encoder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from transformers import PreTrainedModel

from cppt_cli.models.card import Card
from cppt_cli.models.folder import TORCH_WEIGHTS, reading
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Silent
from cppt_cli.neural.training.backbone import (
    build_backbone,
    describe_backbone,
    weights_digest,
)
from cppt_cli.neural.training.cache import Cache, Tokens
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.encoder import load_encoder
from cppt_cli.neural.training.stack import keep_lowest_layers
from cppt_cli.scoring.windows import Cutter, Window
from cppt_cli.spans.constants import DEPTHS, WORDS_AT_ONCE
from cppt_cli.spans.reader import States

_CPU_WORDS = 12_000
_CUDA_TOKENS = 2048
"""About twice what a run of words has of one length."""


class MeanOfLayers(nn.Module):
    def __init__(self, backbone: PreTrainedModel, layers: Sequence[int]) -> None:
        super().__init__()
        self.base: Any = backbone.base_model.requires_grad_(False).eval()
        self.layers = layers

    def states(self, ids: Tensor) -> list[Tensor]:
        """[rows, length, width] from each of the layers, for [rows, length]."""
        every = self.base(ids, output_hidden_states=True).hidden_states
        return [every[layer].float() for layer in self.layers]

    def forward(self, ids: Tensor) -> Tensor:
        return torch.stack(self.states(ids)).mean(0)


@dataclass(frozen=True)
class TorchEncoder:
    network: nn.Module
    width: int
    device: Device
    cache: str | None = None

    @property
    def words_at_once(self) -> int:
        return _CPU_WORDS if self.device.name == "cpu" else WORDS_AT_ONCE

    def __call__(self, windows: Sequence[Window]) -> States:
        texts, width = [Tokens(window.ids) for window in windows], self.width
        name = weights_digest(self.network.parameters(), str(DEPTHS)) if self.cache else ""
        with Cache(self.cache, self.network, name, self.device, Silent()) as cache:
            found = cache.compute("Words", texts, lambda n: n * width, self._encode)
            for at in range(len(texts)):
                yield at, found[at].view(-1, width).float().numpy()

    def _encode(self, network: nn.Module, ids: Tensor) -> Tensor:
        if self.device.name != "cuda":
            return network(ids)
        # Kernels round differently at different sizes, so a length always gets one size.
        rows = max(_CUDA_TOKENS // ids.shape[1], 1)
        filled = torch.cat([ids, ids[:1].expand(-len(ids) % rows, -1)])
        return torch.cat([network(part) for part in filled.split(rows)])[: len(ids)]

    def write(self, draft: Path) -> None:
        save_model(self.network, str(draft / TORCH_WEIGHTS))


def new_encoder(
    settings: Settings, device: Device, texts: Iterable[str]
) -> tuple[TorchEncoder, Cutter, Card]:
    """The card describes the encoder, and has no types yet."""
    backbone, cutter = load_encoder(settings.backbone, texts)
    width = backbone.config.hidden_size
    layers = [max(round(depth * backbone.config.num_hidden_layers), 1) for depth in DEPTHS]
    keep_lowest_layers(backbone, max(layers))
    card = Card(
        kind="tagger",
        types=[],
        template=cutter.template,
        frozen=max(layers),
        backbone=describe_backbone(backbone),
        settings={name: settings.recorded()[name] for name in ("backbone", "seed", "sample")},
        details={"layers": layers, "width": width},
    )
    network = MeanOfLayers(backbone, layers).to(device.name)
    return TorchEncoder(network, width, device, settings.cache), cutter, card


def saved_network(source: Path, card: Card) -> MeanOfLayers:
    with reading(source):
        network = MeanOfLayers(build_backbone(card.backbone).float(), card.details["layers"])
        load_model(network, source / TORCH_WEIGHTS)
    return network


def saved_encoder(source: Path, card: Card, device: Device) -> TorchEncoder:
    return TorchEncoder(saved_network(source, card).to(device.name), card.details["width"], device)
