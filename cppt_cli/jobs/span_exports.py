"""Quicker forms of a span model: an ONNX export, a student, and the choice between them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cppt_cli.errors import ExportRefused, InputError
from cppt_cli.jobs import span_fit
from cppt_cli.jobs.quickest import check_edits, check_teacher_f1, closeness, quickest
from cppt_cli.models import folder
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.neural.export.probes import probe_texts
from cppt_cli.records.documents import Span
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.tokens import word_places
from cppt_cli.spans import constants, storage
from cppt_cli.spans.model import SpanModel
from cppt_cli.spans.sampling import runs_of, sample
from cppt_cli.spans.vectors import Store

# The numbers of further words past which an export, and a student, repay their making.
_EXPORT_PAYS, _STUDENT_PAYS = 150_000, 1_500_000
_COMPARED_WORDS = 3000
MOST_FOR_STUDENT, _FEWEST_FOR_STUDENT = 240_000, 2000
_HELD_OUT = 1 / 8


def fit_to_score(
    sentences: Iterable[Sentence],
    settings: Settings,
    monitor: Monitor,
    folds: int = constants.FOLDS,
    teach: Callable[[SpanModel], SpanModel] = lambda model: model,
) -> SpanModel:
    """A fit, after `teach`, in the form that scores all of `sentences` soonest."""
    from cppt_cli.neural.tagger.encoder import saved_encoder
    from cppt_cli.neural.training.device import Device
    from cppt_cli.neural.training.memory import release_memory

    drawn, device = span_fit.sample_to_fit(sentences, settings), Device.choose(settings.device)
    model = teach(span_fit.fit_on(drawn, settings, monitor, folds))
    rest = drawn.words_left_out if device.name == "cpu" else 0
    wants_student = rest > _STUDENT_PAYS if settings.distill is None else settings.distill
    if not (wants_student or rest > _EXPORT_PAYS):
        return model

    def in_int8(source: Path, out: Path) -> None:
        export(source, out, "int8", drawn.sentences, monitor)

    def into_student(source: Path, out: Path) -> str:
        how = settings.student, settings.device, monitor
        figures = export_student(source, out, "int8", sentences, *how)
        helped = "with its teacher on close calls, " * figures["asks_teacher"]
        return helped + closeness(figures["differing_edits"], figures["edits"])

    # The model is in memory before the long stream starts, so even a kill then leaves no file.
    with TemporaryDirectory(prefix="cppt-", ignore_cleanup_errors=True) as work:
        span_fit.save(model, fitted := Path(work, "torch"))
        del model
        release_memory()
        distil = into_student if wants_student else None
        best = quickest(fitted, in_int8, distil, settings.student, monitor)
        release_memory()
        if best == fitted:
            return storage.load(fitted, lambda card: saved_encoder(fitted, card, device), "cpu")
        return span_fit.open_model(best, "cpu")


def export(
    source: Path, out: Path, precision: str, sentences: Iterable[Sentence] | None, monitor: Monitor
) -> dict[str, Any]:
    """Without `sentences`, the export is checked on built-in probes."""
    from cppt_cli.neural.tagger.export import export_fitted

    probes = (Sentence(text, tuple(word_places(text))) for text in probe_texts())
    taken = sample(probes if sentences is None else sentences, 2 * _COMPARED_WORDS, 0, 0).sentences
    if not taken:
        raise InputError("the --calibrate records have no sentence. Name another file, or none.")
    compared = runs_of(taken, _COMPARED_WORDS)[0]
    model, spare = span_fit.open_model(source, "cpu"), taken[len(compared) :]
    with monitor.progress("Exporting", None):
        figures = export_fitted(model, source, out, precision, compared, spare)
    return figures | {"checked_on": "probes" if sentences is None else "calibration"}


def export_student(
    source: Path,
    out: Path,
    precision: str,
    sentences: Iterable[Sentence],
    backbone: str,
    device: str,
    monitor: Monitor,
) -> dict[str, Any]:
    """It appears at `out` only if, once exported, it marks and edits new text as its teacher.

    One that does so only with its teacher's help keeps the teacher's graph beside its own.
    """
    card = folder.read_card(source)
    # With the seed of the fit, the sample starts with sentences whose vectors the folder has.
    taken = sample(sentences, MOST_FOR_STUDENT, 0, card.settings["seed"]).sentences
    words = sum(len(one.words) for one in taken)
    if words < _FEWEST_FOR_STUDENT or len(taken) < 2:
        raise InputError(
            f"--distill learns from your records, and these have {words:,} words in "
            f"{len(taken):,} distinct texts; {_FEWEST_FOR_STUDENT:,} words and 2 texts are needed. "
            "Add records, with or without spans."
        )
    from cppt_cli.neural.tagger import export as writer
    from cppt_cli.neural.tagger.student import distill
    from cppt_cli.neural.training.device import Device

    held_out = runs_of(taken[::-1], round(words * _HELD_OUT))[0][: len(taken) // 2]
    source = folder.fastest(source, device)
    teacher = span_fit.open_model(source, device if card.runtime == "torch" else "auto")
    store, learnt = Store.of(taken, teacher.reader.vectors(taken, monitor)), taken[: -len(held_out)]
    informed = replace(teacher, reader=replace(teacher.reader, store=store))
    student, network = distill(
        informed, source, learnt, held_out, backbone, Device.choose(device), monitor
    )
    # The sentences of the fit keep the teacher's own vectors.
    student = replace(student, reader=replace(student.reader, store=teacher.reader.store))
    compared = runs_of(held_out, _COMPARED_WORDS)[0]
    with TemporaryDirectory(prefix="cppt-", ignore_cleanup_errors=True) as work:
        with monitor.progress("Exporting", None):
            figures = writer.export(student, network, Path(work), precision, compared)
        student = span_fit.open_model(Path(work), "cpu")
    with monitor.progress("Comparing the student's edits with its teacher's", None):
        try:
            figures |= compare(informed, student, held_out)
        except ExportRefused:
            if teacher.card.runtime != precision or "student" in teacher.card.settings:
                raise
            student = storage.with_teacher(student, teacher.reader)
            figures |= compare(informed, student, held_out)
    span_fit.save(student, out)
    figures["asks_teacher"] = student.teacher is not None
    return figures | {"checked_on": "held-out", "distilled_from": len(learnt)}


def compare(
    teacher: SpanModel, student: SpanModel, sentences: Sequence[Sentence]
) -> dict[str, Any]:
    """Refuses a student that marks other spans, or makes other edits."""
    student = replace(student, reader=replace(student.reader, store=None))
    marked = [
        replace(one, spans=tuple(span for span, _ in found))
        for one, found in zip(sentences, teacher.predict(sentences), strict=True)
    ]
    f1 = span_fit.scores_on(student, marked)["f1"]
    check_teacher_f1(f1, "span F1 on held-out sentences")

    def edits(model: SpanModel) -> set[tuple[int, tuple[Span, ...], tuple[Span, ...]]]:
        return {
            (at, edit.before, edit.after)
            for at, found in enumerate(model.assess(sentences))
            for edit in found.edits
            if edit.backed
        }

    taught, learnt = edits(teacher), edits(student)
    differing, edited = len(taught ^ learnt), len(taught | learnt)
    check_edits(differing, edited, sum(len(one.spans) for one in sentences), "spans")
    return {"teacher_f1": round(f1, 4), "edits": edited, "differing_edits": differing}
