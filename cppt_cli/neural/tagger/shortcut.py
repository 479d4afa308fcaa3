"""An encoder that stops at the last but one of its averaged layers, and guesses the last.

That layer is a third of a word's vector, and much of it is a linear function of the one below.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cppt_cli.neural.export.writer import in_torch
from cppt_cli.neural.tagger.encoder import MeanOfLayers
from cppt_cli.neural.training.stack import Stack, keep_lowest_layers
from cppt_cli.scoring.runtime import Inputs

_PRIOR_TOKENS = 1000
"""The ridge penalty: as if that many tokens had shown the upper layers to change nothing."""


def has_shortcut(network: MeanOfLayers) -> bool:
    return network.layers[-2] < network.layers[-1] and Stack.of(network.base) is not None


class Shortcut(nn.Module):
    def __init__(self, lower: MeanOfLayers) -> None:
        super().__init__()
        width = lower.base.config.hidden_size
        self.lower, self.change = lower, nn.utils.skip_init(nn.Linear, width, width)

    def parts(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The mean if the last layer were the same as the one below, and that one."""
        states = self.lower.states(ids)
        return sum(states, states[-1]) / (len(states) + 1), states[-1]

    def forward(self, ids: Tensor) -> Tensor:
        mean, top = self.parts(ids)
        return mean + self.change(top)

    @classmethod
    def fit(cls, network: MeanOfLayers, batches: Sequence[Inputs]) -> Shortcut:
        """`network` loses its upper layers."""
        [wanted] = _by_token(network, batches)
        network.layers = network.layers[:-1]
        keep_lowest_layers(network.base, network.layers[-1])
        shortcut = cls(network)
        mean, top = _by_token(_Parts(shortcut), batches)
        missing, centred = wanted - mean, top - top.mean(0)
        penalty = _PRIOR_TOKENS * centred.var(0).median() * torch.eye(top.shape[1])
        weights = torch.linalg.solve(centred.T @ centred + penalty, centred.T @ missing)
        shortcut.change.weight.data = weights.T.contiguous()
        shortcut.change.bias.data = missing.mean(0) - top.mean(0) @ weights
        return shortcut


class _Parts(nn.Module):
    def __init__(self, shortcut: Shortcut) -> None:
        super().__init__()
        self.shortcut = shortcut

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.shortcut.parts(ids)


def _by_token(network: nn.Module, batches: Sequence[Inputs]) -> list[Tensor]:
    """Each output as [tokens, width], without the tokens round a text, which no word reads."""
    return [
        torch.from_numpy(np.vstack([row[1:-1] for batch in output for row in batch]))
        for output in zip(*in_torch(network, batches), strict=True)
    ]
