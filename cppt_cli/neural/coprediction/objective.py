"""Co-prediction prompt tuning as an objective for the training loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cppt_cli.judge.arrays import Floats
from cppt_cli.metrics.typing import typing_scores
from cppt_cli.models.settings import Settings
from cppt_cli.neural.coprediction.loss import co_prediction_loss, divergent, gamma_at
from cppt_cli.neural.coprediction.network import TorchNetwork
from cppt_cli.neural.training.loop import Line, length_batches
from cppt_cli.scoring.predictions import predicted_types
from cppt_cli.scoring.prompt import Prompt
from cppt_cli.scoring.streaming import window_limit

_SAMPLE = 256
_GAMMA_EPOCHS = 1.0
# The few new parameters have further to go than the pretrained ones.
_HEAD_RATE = 8


@dataclass(frozen=True)
class Labelled:
    prompts: Sequence[Prompt]
    labels: Sequence[Sequence[str]]

    def take(self, indexes: Sequence[int]) -> Labelled:
        return Labelled([self.prompts[i] for i in indexes], [self.labels[i] for i in indexes])


class CoPrediction:
    def __init__(
        self,
        network: TorchNetwork,
        types: Sequence[str],
        train: Labelled,
        dev: Labelled,
        settings: Settings,
        curve: bool,
    ) -> None:
        """With `curve`, an evaluation also measures how often the masks diverge."""
        self._network, self._types, self._settings = network, types, settings
        self._train, self._dev, self._curve = train, dev, curve
        self._column = {name: column for column, name in enumerate(types)}
        self._lengths = [len(prompt.ids) for prompt in train.prompts]
        order = np.random.default_rng(settings.seed).permutation(len(self._lengths))
        self._sample = train.take(order[:_SAMPLE].tolist())
        assert settings.epochs
        assert settings.batch_size
        self._batch_size = settings.batch_size
        per_epoch = len(self._lengths) / settings.batch_size
        self._gamma_steps = per_epoch * min(_GAMMA_EPOCHS, settings.epochs / 2)
        self._start_at_base_rates()

    def _start_at_base_rates(self) -> None:
        """Set each mask's bias so that the untrained model predicts its targets' frequency."""
        columns = [self._column[name] for labels in self._train.labels for name in labels]
        counts = np.bincount(columns, minlength=len(self._types))
        rates = torch.tensor((counts + 0.5) / (len(self._lengths) + 1))
        logits = torch.from_numpy(self._network(self._sample.prompts).logits)
        rates = torch.stack([rates, 1 - rates])[: logits.shape[1]]
        low, high = torch.full(logits.shape[1:], -100.0), torch.full(logits.shape[1:], 100.0)
        for _ in range(16):
            middle = (low + high) / 2
            above = (logits + middle).sigmoid().mean(0) > rates
            low, high = low.where(above, middle), middle.where(above, high)
        self._network.model.bias.data.copy_(low)

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate, model = self._settings.learning_rate, self._network.model
        assert rate
        pretrained = [p for p in model.backbone.parameters() if p.requires_grad]
        new = [p for p in model.parameters(recurse=False) if p.requires_grad]
        return [{"params": pretrained, "lr": rate}, {"params": new, "lr": rate * _HEAD_RATE}]

    def batches(self, epoch: int) -> list[list[int]]:
        return length_batches(self._lengths, self._batch_size, self._settings.seed, epoch)

    def loss(self, batch: list[int], step: int) -> Tensor:
        model = self._network.model.train(self._settings.dropout > 0)
        logits, _ = self._network.forward(model, self._train.prompts, batch)
        targets = self._targets([self._train.labels[index] for index in batch])
        return co_prediction_loss(logits.float(), targets.to(logits.device), self._gamma(step))

    def threshold(self) -> float:
        """The one for predicting with the weights as they are now."""
        return self._threshold(self._dev_logits())

    def _threshold(self, logits: Sequence[Floats]) -> float:
        """A type adds to the F1 if its chance is over half of that F1 (Lipton et al. 2014)."""
        return round(typing_scores(self._dev.labels, self._predicted(logits))["macro_f1"] / 2, 3)

    def _dev_logits(self) -> list[Floats]:
        prompts, size = self._dev.prompts, window_limit(len(self._types))
        starts = range(0, len(prompts), size)
        return [self._network(prompts[at : at + size]).logits for at in starts]

    def _predicted(self, logits: Sequence[Floats], threshold: float = 0.5) -> list[list[str]]:
        return [row for part in logits for row in predicted_types(part, self._types, threshold)]

    def evaluate(self, step: int) -> tuple[float, float, Line]:
        logits, labels, loss = self._dev_logits(), iter(self._dev.labels), 0.0
        for part in logits:
            targets = self._targets([*islice(labels, len(part))])
            loss += co_prediction_loss(torch.from_numpy(part), targets, 1.0).item() * len(part)
        predicted = self._predicted(logits, self._threshold(logits))
        line: Line = {**typing_scores(self._dev.labels, predicted), "loss": loss / len(predicted)}
        if self._curve and self._network.model.masks == 2:
            seen = torch.from_numpy(self._network(self._sample.prompts).logits)
            line["gamma"] = self._gamma(step)
            line["divergent"] = divergent(seen).any(1).float().mean().item()
        overlaps = [
            2 * len(set(gold) & set(guess)) / (len(gold) + len(guess))
            for gold, guess in zip(self._dev.labels, predicted, strict=True)
        ]
        return line["macro_f1"], float(np.std(overlaps) / len(overlaps) ** 0.5), line

    def _gamma(self, step: int) -> float:
        return gamma_at(step / self._gamma_steps, self._settings.gamma)

    def _targets(self, labels: Sequence[Sequence[str]]) -> Tensor:
        targets = np.zeros((len(labels), len(self._types)), np.float32)
        for row, names in zip(targets, labels, strict=True):
            row[[self._column[name] for name in names if name in self._column]] = 1
        return torch.from_numpy(targets)
