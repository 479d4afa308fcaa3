"""A small student that learns both masks' scores from a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cppt_cli.judge.readout import judge_for_student
from cppt_cli.metrics.typing import typing_scores
from cppt_cli.models.sampling import held_out, most_for_student, name_groups
from cppt_cli.monitor import Monitor
from cppt_cli.neural.coprediction.model import CoPredictor
from cppt_cli.neural.coprediction.network import TorchNetwork
from cppt_cli.neural.export.other_names import other_names
from cppt_cli.neural.training.backbone import describe_backbone, load_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.loop import Line, Loop, Schedule, length_batches
from cppt_cli.neural.training.memory import release_memory
from cppt_cli.neural.training.stack import keep_lowest_layers
from cppt_cli.records.mention import Mention
from cppt_cli.scoring.batching import Outputs
from cppt_cli.scoring.model import Model
from cppt_cli.scoring.predictions import predicted_types
from cppt_cli.scoring.prompt import Prompt

_EXAMPLES, _MOST_EPOCHS = 45_000, 20
_CONTEXT, _MOST_LAYERS = 6, 10
_BATCH, _RATE, _HEAD_RATE = 32, 2e-4, 25
_FEATURE_WEIGHT = 10.0


@dataclass(frozen=True)
class Student:
    model: Model
    checks: list[Mention]
    """Held out from its training."""
    teacher_f1: float
    """The macro F1 of its predictions for `checks`, against the teacher's."""


def distill(
    teacher: Model,
    mentions: Sequence[Mention],
    backbone: str,
    device: Device,
    monitor: Monitor,
    effort: float,
) -> Student:
    release_memory()
    card, seed = teacher.card, teacher.card.settings["seed"]
    apart = held_out(name_groups(mentions), seed)
    room = max(most_for_student(len(card.types)) - len(mentions), 0)
    mentions = [*mentions, *islice(other_names(mentions), room)]
    apart = np.pad(apart, (0, len(mentions) - len(apart)))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        context = min(card.template.context, _CONTEXT)
        framing = replace(card.template, context=context, brief=True, negated=True)
        texts = (mention.sentence for mention in mentions)
        base, encoder = load_backbone(backbone, framing, trained_head=False, texts=texts)
        keep_lowest_layers(base, _MOST_LAYERS)
        model = CoPredictor(base, len(card.types), framing, frozen=0)
        taught = teacher.all_outputs(mentions, "Asking the teacher", monitor)
        model.initialise(encoder, [""] * len(card.types))
        network = TorchNetwork(model.to(device.name), device, batch_invariant=False)
        objective = _Imitation(network, encoder.encode(mentions), taught, apart, card.types, seed)
    release_memory()
    epochs = min(max(round(effort * _EXAMPLES / len(mentions)), 1), _MOST_EPOCHS)
    schedule = Schedule(epochs, weight_decay=0.01, clip=1.0, seed=seed, warmup=0.05)
    network.prepare_to_learn()
    Loop(objective.parameter_groups(), schedule, device, None).run(
        objective, monitor, lambda line: None
    )

    digest = blake2b(card.id.encode(), digest_size=8)
    digest.update(model.verbalizer.detach().cpu().numpy().tobytes())
    card = replace(
        card,
        id=digest.hexdigest(),
        template=encoder.template,
        frozen=0,
        backbone=describe_backbone(base),
        settings=card.settings | {"student": Path(backbone).name},
    )
    student = Model(card, encoder, network, None)
    teacher_f1, features = objective.evaluate(0)[0], taught.features
    del objective, taught
    if teacher.judge:
        learnt = student.all_outputs(mentions, "Calibrating", monitor).features
        student.judge = judge_for_student(teacher.judge, features, learnt)
    checks = [mentions[index] for index in np.flatnonzero(apart).tolist()]
    return Student(student, checks, teacher_f1)


class _Imitation:
    """The student also learns the teacher's vectors, which the judge reads."""

    def __init__(
        self,
        network: TorchNetwork,
        prompts: Sequence[Prompt],
        taught: Outputs,
        apart: np.ndarray,
        types: Sequence[str],
        seed: int,
    ) -> None:
        self._network, self._prompts, self._types, self._seed = network, prompts, types, seed
        self._train, self._checks = (np.flatnonzero(rows).tolist() for rows in (~apart, apart))
        self._logits, self._features = map(torch.from_numpy, taught)
        self._mean, self._scale = self._features.mean(0), self._features.std(0) + 1e-3
        model = network.model
        width = model.backbone.config.hidden_size + model.decoder.in_features
        self._projection = nn.Linear(width, len(self._mean)).to(network.device.name)
        signs = torch.tensor([[1.0], [-1.0]])[: model.masks]
        model.bias.data.copy_((self._logits * signs).sigmoid_().mean(0).logit(1e-5))
        model.verbalizer.data.zero_()

    def parameter_groups(self) -> list[dict]:
        model = self._network.model
        # Words outside the sample keep their meaning only if no word's vector moves.
        model.embeddings.requires_grad_(False)
        model.decoder.requires_grad_(False)
        pretrained = [p for p in model.backbone.parameters() if p.requires_grad]
        new = [*model.parameters(recurse=False), *self._projection.parameters()]
        return [{"params": pretrained, "lr": _RATE}, {"params": new, "lr": _RATE * _HEAD_RATE}]

    def batches(self, epoch: int) -> list[list[int]]:
        lengths = [len(self._prompts[index].ids) for index in self._train]
        batches = length_batches(lengths, _BATCH, self._seed, epoch)
        return [[self._train[at] for at in batch] for batch in batches]

    def loss(self, batch: list[int], step: int) -> Tensor:
        logits, features = self._network.forward(self._network.model, self._prompts, batch)
        scores = self._logits[batch].sigmoid().to(logits.device)
        vectors = ((self._features[batch] - self._mean) / self._scale).to(logits.device)
        masks = F.binary_cross_entropy_with_logits(logits, scores, reduction="sum")
        return masks / len(batch) + _FEATURE_WEIGHT * F.mse_loss(
            self._projection(features), vectors
        )

    def evaluate(self, step: int) -> tuple[float, float, Line]:
        found = self._network([self._prompts[index] for index in self._checks]).logits
        wanted = self._logits[self._checks].numpy()
        scores = typing_scores(*(predicted_types(each, self._types) for each in (wanted, found)))
        return scores["macro_f1"], len(found) ** -0.5 / 2, scores
