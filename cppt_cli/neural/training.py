"""From labelled mentions to a whole model: the tuned masks and the judge."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cppt_cli.denoise import folder
from cppt_cli.denoise.batching import Outputs, window_limit
from cppt_cli.denoise.judge_fit import RANK, Beliefs, build_judge, fit_beliefs, most_mentions
from cppt_cli.denoise.linear import principal_components
from cppt_cli.denoise.model import Model, columns_of
from cppt_cli.denoise.sampling import covering_sample
from cppt_cli.denoise.settings import Settings
from cppt_cli.denoise.structure import Structure
from cppt_cli.monitor import Monitor
from cppt_cli.neural import views
from cppt_cli.neural.fit import Fit
from cppt_cli.neural.loop import Line
from cppt_cli.neural.network import TorchNetwork
from cppt_cli.records.mention import Mention


@contextmanager
def fitted(
    mentions: Sequence[Mention],
    settings: Settings,
    monitor: Monitor,
    dev: Sequence[Mention] = (),
    report: Callable[[Line], None] = lambda line: None,
    work: Path | None = None,
) -> Iterator[Model]:
    """Inside the block, the model scores these mentions from their cached states."""
    with Fit(mentions, settings, monitor, work) as fit:
        beliefs = None if settings.single_mask else _beliefs(fit, monitor)
        checks = fit.tune(dev, report)
        model = Model(fit.card(), fit.encoder, fit.network, None)
        if beliefs:
            checks = checks[: window_limit(len(fit.types))]
            logits, features = model.outputs(checks)
            judged = columns_of(beliefs.structure.types, fit.types)
            seen = _features(model, beliefs.mentions, monitor)
            model.judge = build_judge(
                beliefs, seen, checks, Outputs(logits[:, :, judged], features)
            )
        yield model


def save(model: Model, target: Path) -> None:
    assert isinstance(model.network, TorchNetwork)
    with folder.replacing(target) as draft:
        model.write_common(draft)
        model.network.save(draft)


def _beliefs(fit: Fit, monitor: Monitor) -> Beliefs:
    labels = [mention.labels for mention in fit.mentions]
    structure = Structure.of(labels)
    chosen = covering_sample(
        labels, most_mentions(len(structure.types)), fit.settings.seed
    ).tolist()
    vectors, hints = fit.look(chosen)
    with monitor.progress("Estimating the noise", None):
        return fit_beliefs(
            [fit.mentions[index] for index in chosen],
            structure,
            principal_components(vectors, views.WEIGHTS, RANK),
            hints[:, columns_of(structure.types, fit.types)],
        )


def _features(model: Model, mentions: Sequence[Mention], monitor: Monitor) -> np.ndarray:
    size, parts = window_limit(len(model.card.types)), []
    with monitor.progress("Calibrating", len(mentions)) as advance:
        for at in range(0, len(mentions), size):
            parts.append(model.outputs(mentions[at : at + size]).features)
            advance(len(parts[-1]))
    return np.concatenate(parts)
