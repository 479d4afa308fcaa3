"""Tuning the two masks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np

from cppt_cli.errors import InputError
from cppt_cli.models.card import Card
from cppt_cli.models.sampling import held_out, name_groups
from cppt_cli.monitor import Monitor
from cppt_cli.neural.coprediction.objective import CoPrediction, Labelled
from cppt_cli.neural.coprediction.untuned import Untuned
from cppt_cli.neural.training.backbone import describe_backbone
from cppt_cli.neural.training.loop import Line, Loop, Schedule
from cppt_cli.neural.training.processes import ALONE, Processes
from cppt_cli.records.mention import Mention
from cppt_cli.scoring.model import Model


def tune(
    start: Untuned,
    monitor: Monitor,
    dev: Sequence[Mention] = (),
    report: Callable[[Line], None] | None = None,
    work: Path | None = None,
    processes: Processes = ALONE,
) -> Model:
    """A model without a judge, at its peak on `dev` or else on held-out mentions.

    `work` is a folder for what lets the tuning resume.
    """
    settings, types, mentions = start.settings, list(start.words), start.mentions
    train = everything = Labelled(start.prompts, [mention.labels for mention in mentions])
    if not dev:
        apart = held_out(name_groups(mentions), settings.seed)
        dev = [mentions[index] for index in np.flatnonzero(apart).tolist()]
        train = everything.take(np.flatnonzero(~apart).tolist())
    check = Labelled(start.encoder.encode(dev), [mention.labels for mention in dev])
    identity = _identify(start, processes.size, everything, check)
    if processes.from_leader(identity) != identity:
        raise InputError(
            "the processes read different records or options. Give each the same file by "
            "name; they cannot share stdin."
        )
    network = start.hand_over()
    model, device = network.model, network.device
    if model.frozen:
        start.states.add(start.prompts)
        start.states.add(check.prompts)
    network.prepare_to_learn()
    objective = CoPrediction(network, types, train, check, settings, curve=bool(report))
    assert settings.epochs
    schedule = Schedule(settings.epochs, settings.weight_decay, settings.clip, settings.seed)
    checkpoint = work / f"{identity}.safetensors" if work else None
    loop = Loop(objective.parameter_groups(), schedule, device, checkpoint, processes)
    loop.run(objective, monitor, report or (lambda line: None))
    device.narrow(model.requires_grad_(False))
    card = Card(
        id=identity,
        types=types,
        template=start.encoder.template,
        frozen=model.frozen,
        backbone=describe_backbone(model.backbone),
        settings=settings.recorded(),
        details={"threshold": objective.threshold()},
    )
    return Model(card, start.encoder, network, None)


def _identify(start: Untuned, processes: int, *parts: Labelled) -> str:
    plan = replace(start.settings, backbone="").recorded(), start.words, start.network.device.name
    digest = blake2b(f"{start.id} {plan} {processes}".encode(), digest_size=8)
    for part in parts:
        for prompt, labels in zip(part.prompts, part.labels, strict=True):
            digest.update(prompt.key + repr(sorted(labels)).encode())
    return digest.hexdigest()
