"""The co-prediction model before any tuning, with the prompts and the cache that a fit uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from cppt_cli import __version__
from cppt_cli.models.settings import Settings
from cppt_cli.models.template import Template
from cppt_cli.monitor import Monitor
from cppt_cli.neural.coprediction.model import CoPredictor
from cppt_cli.neural.coprediction.network import TorchNetwork, as_tensors
from cppt_cli.neural.export.probes import probe_mentions
from cppt_cli.neural.int8.layers import in_int8
from cppt_cli.neural.training.backbone import load_backbone, weights_digest
from cppt_cli.neural.training.cache import Cache, FrozenStates
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.stack import frozen_layers
from cppt_cli.records.inventory import type_words
from cppt_cli.records.mention import Mention
from cppt_cli.scoring.prompt import Pieces, Prompt, PromptEncoder

# A default run sees about this many examples, in whole epochs.
_EXAMPLES, _EXAMPLES_PER_TYPE, _MOST_EPOCHS = 3000, 6, 6
# A GPU idles on small batches, so they grow as far as that leaves enough steps.
_BATCH, _LARGEST_GPU_BATCH, _FEWEST_STEPS = 16, 256, 250
_ENCODED_TOGETHER = 4096
_PROBE_STEP = 8
_CONTEXT, _BUDGET = 12, 10
"""Words on each side, and how many of their tokens the tuned network reads."""


@dataclass
class Untuned:
    mentions: Sequence[Mention]
    prompts: list[Prompt]
    words: dict[str, str | None]
    """Each type, with the user's words for it."""
    settings: Settings
    """With nothing left to choose."""
    id: str
    encoder: PromptEncoder
    cache: Cache
    states: FrozenStates
    _network: TorchNetwork | None

    @property
    def network(self) -> TorchNetwork:
        assert self._network, "tuning has changed the weights, so they can no longer be read"
        return self._network

    def hand_over(self) -> TorchNetwork:
        """To whoever will change its weights."""
        network, self._network = self.network, None
        return network


@contextmanager
def untuned(
    mentions: Sequence[Mention], settings: Settings, monitor: Monitor, work: Path | None = None
) -> Iterator[Untuned]:
    """`mentions` all have labels. Inside the block, the network reads from the cache."""
    device = Device.choose(settings.device)
    texts = (mention.sentence for mention in mentions)
    backbone, encoder = load_backbone(settings.backbone, framing(settings), texts=texts)
    used = sorted({name for mention in mentions for name in mention.labels})
    words = dict(settings.types or dict.fromkeys(used))
    frozen = frozen_layers(backbone, settings.layers, device.name)
    model = CoPredictor(backbone, len(words), encoder.template, frozen)
    phrases = [(text or type_words(name)).replace(",", " ") for name, text in words.items()]
    model.initialise(encoder, phrases)
    identity = weights_digest(backbone.parameters(), f"{__version__} {frozen}")
    model.dropout.p = settings.dropout
    model.choose_trainable()
    model.to(device.name).eval()
    reader = in_int8(model, partial(_trial, encoder, device)) if device.name == "cpu" else model
    device.narrow(model)
    layers = len(model.layers) - frozen if frozen else 0
    settings = _settled(replace(settings, layers=layers), len(mentions), len(used), device)
    prompts = [*map(encoder.co_prediction, pieces_of(mentions, encoder))]
    with Cache(settings.cache or work, reader, identity, device, monitor) as cache:
        states = FrozenStates(cache, CoPredictor.frozen_states, backbone.config.hidden_size)
        network = TorchNetwork(model, device, states.get, batch_invariant=False)
        try:
            yield Untuned(
                mentions, prompts, words, settings, identity, encoder, cache, states, network
            )
        finally:
            network.states, network.batch_invariant = None, True


def pieces_of(mentions: Sequence[Mention], encoder: PromptEncoder) -> list[Pieces]:
    starts = range(0, len(mentions), _ENCODED_TOGETHER)
    return [p for at in starts for p in encoder.pieces(mentions[at : at + _ENCODED_TOGETHER])]


def _trial(encoder: PromptEncoder, device: Device, model: CoPredictor) -> Tensor:
    """On built-in text, so that the rounding is the same for any data."""
    prompts = encoder.encode(probe_mentions()[::_PROBE_STEP])
    inputs = (as_tensors([prompt], [0], device) for prompt in prompts)
    return torch.cat([model.hidden_states(*one)[0][-1][0] for one in inputs])


def framing(settings: Settings) -> Template:
    masks = 1 if settings.single_mask else 2
    context, budget = (settings.context, 0) if settings.context else (_CONTEXT, _BUDGET)
    return Template(context=context, budget=budget, masks=masks, negated=False)


def _settled(settings: Settings, mentions: int, types: int, device: Device) -> Settings:
    """Fill in what was left to the data and the device."""
    examples = _EXAMPLES + _EXAMPLES_PER_TYPE * types
    epochs = settings.epochs or min(max(round(examples / mentions), 1), _MOST_EPOCHS)
    batch, most = _BATCH, _BATCH if device.name == "cpu" else _LARGEST_GPU_BATCH
    while batch < most and mentions * epochs >= 2 * batch * _FEWEST_STEPS:
        batch *= 2
    batch = settings.batch_size or batch
    rate = settings.learning_rate or (1e-4 if settings.layers else 3e-5 * (batch / _BATCH) ** 0.5)
    return replace(settings, epochs=epochs, batch_size=batch, learning_rate=rate)
