"""The model that `score` and `correct` fit for themselves, on a whole input or on a sample."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cppt_cli.correct.rules import Rule
from cppt_cli.errors import CpptError, ExportRefused, InputError
from cppt_cli.jobs.exports import add_fast_copy, export_onnx, export_student
from cppt_cli.jobs.models import open_model
from cppt_cli.jobs.quickest import check_edits, closeness, quickest
from cppt_cli.models import folder
from cppt_cli.models.sampling import covering_sample
from cppt_cli.models.settings import Settings
from cppt_cli.models.training_data import FEWEST_TO_CORRECT, labelled_mentions, shortfall
from cppt_cli.monitor import Monitor
from cppt_cli.records.record import Record
from cppt_cli.scoring.model import Model

_CPU_SAMPLE, _GPU_SAMPLE = 10_000, 100_000
# The numbers of further mentions past which an export, and a student, repay their making.
_EXPORT_PAYS, _STUDENT_PAYS = 10_000, 200_000
_COMPARED = 4000
"""Mentions on which a student's edits are compared with its teacher's."""


class _Counted:
    """Records that know their numbers once they have been read to the end."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records, self.records, self.mentions = records, 0, 0

    def __iter__(self) -> Iterator[Record]:
        for record in self._records:
            self.records += 1
            self.mentions += len(record.mentions)
            yield record


@contextmanager
def fitted_on(
    records: Iterable[Record], settings: Settings, keep: Path | None, monitor: Monitor
) -> Iterator[tuple[Model, int] | None]:
    """A model and the number of records, or None if they are too few. They are read many times."""
    if keep:
        folder.check_target(keep)
    if reason := shortfall(labelled_mentions(records, settings.types), FEWEST_TO_CORRECT):
        if keep:
            raise InputError(f"the input is too small to learn from: {reason}. Add records.")
        monitor.say(f"The input is too small to learn from: {reason}. Nothing is predicted.")
        yield None
        return
    from cppt_cli.neural.training.device import Device

    on_cpu, counted = Device.choose(settings.device).name == "cpu", _Counted(records)
    size = (_CPU_SAMPLE if on_cpu else _GPU_SAMPLE) if settings.sample is None else settings.sample
    _, mentions, labelled = covering_sample(
        labelled_mentions(counted, settings.types), size, settings.seed
    )
    sampled, rest = labelled > len(mentions), counted.mentions - len(mentions)
    which = f"a sample of {len(mentions):,} out of {labelled:,}" if sampled else f"{labelled:,}"
    monitor.say(f"Fitting {settings.backbone} on {which} mentions.")
    from cppt_cli.jobs.recipe import fitted, save
    from cppt_cli.neural.training.memory import release_memory

    distil = on_cpu and rest > _STUDENT_PAYS if settings.distill is None else settings.distill
    if not (distil or (on_cpu and (sampled or rest > _EXPORT_PAYS))):
        with fitted(mentions, settings, monitor) as model:
            failure = keep and _failure_of(partial(save, model, keep))
            yield model, counted.records
        del model
        if keep and not failure:
            add_fast_copy(keep, records, settings.device, monitor)
    else:
        # The model is in memory before the long stream starts, so even a kill then leaves no file.
        with TemporaryDirectory(prefix="cppt-") as work:
            with fitted(mentions, settings, monitor) as model:
                save(model, tuned := Path(work, "torch"))
            del model
            best = _quickest(tuned, records, settings, distil, monitor)
            failure = keep and _failure_of(partial(folder.copy, best, keep))
            release_memory()
            model = open_model(best, "auto" if best != tuned else settings.device)
        yield model, counted.records
    if failure:
        raise failure


def _failure_of(saving: Callable[[], None]) -> Exception | None:
    """A model that cannot be saved must not cost the output, so its error waits for that."""
    try:
        saving()
    except (CpptError, OSError) as error:
        return error
    return None


def _quickest(
    tuned: Path, records: Iterable[Record], settings: Settings, distil: bool, monitor: Monitor
) -> Path:
    """The quickest form of the model that passes its checks."""

    def into_student(source: Path, out: Path) -> str:
        # Unasked, a student is there to save time, and its teacher can make up for what it lacks.
        effort = 1.0 if settings.distill else 0.5
        how = settings.student, settings.device, monitor, effort
        export_student(source, out, "int8", records, *how)
        return _compare_edits(source, out, records, settings, monitor)

    in_int8 = partial(export_onnx, precision="int8", records=records, monitor=monitor)
    return quickest(tuned, in_int8, into_student if distil else None, settings.student, monitor)


def _compare_edits(
    teacher: Path, student: Path, records: Iterable[Record], settings: Settings, monitor: Monitor
) -> str:
    """Says how close a student's edits are. It is given its teacher if they differ too much.

    If they still do, it is refused.
    """
    # With the seed of the fit, these would be the very mentions that both have learnt from.
    sample = covering_sample(labelled_mentions(records, None), _COMPARED, settings.seed + 1)
    mentions, rule = sample.mentions, Rule()

    def corrected(source: Path) -> list[frozenset[str]]:
        model, size = open_model(source, "cpu"), _COMPARED // 8
        parts = (mentions[at : at + size] for at in range(0, len(mentions), size))
        notes = (note for part in parts for note in model.notes(part))
        return [frozenset(rule.labels(*pair)) for pair in zip(mentions, notes, strict=True)]

    def compared() -> str:
        rows = list(zip(given, taught, corrected(student), strict=True))
        edited = sum(len(set(row)) > 1 for row in rows)
        differing = sum(row[1] != row[2] for row in rows)
        check_edits(differing, edited, len(rows), "mentions")
        return closeness(differing, edited)

    with monitor.progress("Comparing the student's edits with its teacher's", None):
        given, taught = [frozenset(mention.labels) for mention in mentions], corrected(teacher)
        try:
            return compared()
        except ExportRefused:
            folder.add_teacher(student, teacher)
            return f"with its teacher on doubtful mentions, {compared()}"
