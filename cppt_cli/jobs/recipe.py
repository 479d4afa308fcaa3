"""The fit of a typing model, from top to bottom: views, beliefs, tuning, and the judge."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cppt_cli.judge.cross_fit import principal_components
from cppt_cli.judge.fit import TypeBeliefs, fit_beliefs, most_mentions
from cppt_cli.judge.hierarchy import Hierarchy
from cppt_cli.judge.readout import build_judge
from cppt_cli.models import folder
from cppt_cli.models.sampling import covering_sample
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor, Silent
from cppt_cli.neural.coprediction.network import TorchNetwork
from cppt_cli.neural.coprediction.tune import tune
from cppt_cli.neural.coprediction.untuned import Untuned, untuned
from cppt_cli.neural.coprediction.views import read_views
from cppt_cli.neural.training.loop import Line
from cppt_cli.neural.training.processes import ALONE, Processes
from cppt_cli.records.mention import Mention
from cppt_cli.scoring.batching import Remembering
from cppt_cli.scoring.model import Model, columns_of


@contextmanager
def fitted(
    mentions: Sequence[Mention],
    settings: Settings,
    monitor: Monitor,
    dev: Sequence[Mention] = (),
    report: Callable[[Line], None] | None = None,
    work: Path | None = None,
    processes: Processes = ALONE,
) -> Iterator[Model]:
    """Inside the block, the model scores these mentions from what the fit has computed."""
    with untuned(mentions, settings, monitor, work) as start, ThreadPoolExecutor(1) as aside:
        if settings.single_mask:
            yield tune(start, monitor, dev, report, work, processes)
            return
        # A tuned network soon memorises wrong labels, so the evidence is taken first.
        pending = aside.submit(_fit_of_beliefs(start))
        if start.network.device.name == "cpu":
            # Only a GPU leaves the cores free for this during the tuning.
            with monitor.progress("Estimating the noise", None):
                pending.result()
        model = tune(start, monitor, dev, report, work, processes)
        beliefs = pending.result()
        if not any(beliefs.channel.backed):
            monitor.say("The file itself shows no clear noise, so edits need checked records.")
        seen = model.all_outputs(beliefs.mentions, "Calibrating", monitor)
        model.judge = build_judge(beliefs, seen.features)
        model.network = Remembering(model.network, model.encoder.encode(beliefs.mentions), seen)
        yield model


def _fit_of_beliefs(start: Untuned) -> Callable[[], TypeBeliefs]:
    """Reads the views now, and leaves the rest, which needs no network, for later."""
    hierarchy = Hierarchy.of([mention.labels for mention in start.mentions])
    most = most_mentions(len(hierarchy.types))
    chosen, mentions, _ = covering_sample(start.mentions, most, start.settings.seed)
    vectors, hints = read_views(start, chosen)
    hints = hints[:, columns_of(hierarchy.types, list(start.words))]
    return lambda: fit_beliefs(mentions, hierarchy, principal_components(vectors), hints)


def assist(
    mentions: Sequence[Mention], settings: Settings, dev: Sequence[Mention], processes: Processes
) -> None:
    """Share the tuning of the leader's `fitted`. Only the leader writes files."""
    with untuned(mentions, replace(settings, cache=None), Silent()) as start:
        tune(start, Silent(), dev, processes=processes)


def save(model: Model, target: Path) -> None:
    network = model.network.network if isinstance(model.network, Remembering) else model.network
    assert isinstance(network, TorchNetwork)
    with folder.writing(target, model.card) as draft:
        model.write_common(draft)
        network.save(draft)
