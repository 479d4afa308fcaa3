"""Scores for an input: from a model, from the input itself, or from a fit on it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cppt_cli.correct.audit import Audit, untaught
from cppt_cli.correct.decide import Only
from cppt_cli.correct.marking import ONE_MENTION, why_types_only
from cppt_cli.errors import InputError
from cppt_cli.jobs import sentence_scores
from cppt_cli.jobs.fitting import fitted_on
from cppt_cli.jobs.models import open_any_model
from cppt_cli.jobs.sentence_scores import SentenceScores
from cppt_cli.judge.revision import Checked
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.records.decisions import decisions_of
from cppt_cli.records.history import restored
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record
from cppt_cli.records.scores import Scored, StaleScores, own_scores
from cppt_cli.records.sentence import marks_spans
from cppt_cli.records.sentence_notes import has_sentence_scores
from cppt_cli.records.trusted import Trusted, TrustedFile, read_trusted
from cppt_cli.scoring.model import Model

if TYPE_CHECKING:
    from cppt_cli.spans.model import SpanModel


@dataclass(frozen=True)
class Source:
    """Where scores may come from."""

    model: Path | Model | SpanModel | None = None
    settings: Settings = field(default_factory=Settings)
    save_model: Path | None = None
    trusted: Sequence[TrustedFile] = ()
    only: Only | None = None
    paper_rule: bool = False
    """The scores are for the paper's rule, which no span model gives."""
    refit: str | None = None
    """An option that shapes a new fit, so that the input's own scores will not do."""
    reuse: bool = True
    """Take the input's own scores if they are whole and current."""
    fit: bool = True
    """Otherwise `StaleScores` is raised, at the latest when the stream reaches a stale record."""
    restore: bool = True
    """Score corrected records by their original labels, not their present ones."""

    def __post_init__(self) -> None:
        if self.model and self.save_model:
            raise InputError("--save-model keeps a new fit, and --model makes none. Drop one.")
        if self.paper_rule and self.only == "spans":
            raise InputError("--rule paper changes only types. Drop it, or --only spans.")

    @property
    def reads_twice(self) -> bool:
        return self.model is None or bool(self.trusted)


@dataclass
class Scores:
    """Those of a typing model."""

    stream: Iterable[Scored]
    """Records with a note for each mention, or with none if nothing could be learnt."""
    total: int | None = None
    audit: Audit | None = None
    model: Model | None = None
    trusted: Trusted | None = None


@dataclass
class _Restored:
    records: Iterable[Record]

    def __iter__(self) -> Iterator[Record]:
        return map(restored, self.records)


@contextmanager
def scores_for(
    records: Iterable[Record], source: Source, monitor: Monitor
) -> Iterator[Scores | SentenceScores]:
    """`records` must be readable more than once if `source.reads_twice`."""
    given = _Restored(records) if source.restore else records
    trusted = read_trusted(source.trusted, given) if source.trusted else None
    with ExitStack() as stack:
        if source.model:
            yield _from_model(given, source, trusted, monitor, stack)
        elif own := _own_scores(given, source, trusted, monitor):
            yield own
        else:
            # A new fit would lose what the checks of earlier runs taught.
            trusted = trusted or _earlier_checks(given)
            fitted = _from_fit(given, source, trusted, monitor, stack)
            yield fitted or Scores(_unscored(records, source, trusted), trusted=trusted)


def _earlier_checks(records: Iterable[Record]) -> Trusted | None:
    trusted = read_trusted((), records)
    return trusted if trusted.mentions or trusted.sentences else None


def _from_model(
    records: Iterable[Record],
    source: Source,
    trusted: Trusted | None,
    monitor: Monitor,
    stack: ExitStack,
) -> Scores | SentenceScores:
    model = source.model
    if isinstance(model, Path):
        model = open_any_model(model, source.settings.device)
    assert model
    if isinstance(model, Model):
        if source.only == "spans":
            raise InputError(
                "this model knows only types, so it cannot do --only spans. Train one on whole "
                "sentences, without --only types."
            )
        return _by_typing_model(model, records, None, trusted, monitor, stack)
    if source.paper_rule:
        raise InputError(
            "--rule paper needs a typing model, and this one repairs spans. Make one with "
            "`cppt train --only types`."
        )
    taught = sentence_scores.taught(model, records, trusted, monitor)
    return SentenceScores(sentence_scores.assessed(taught, records), None, trusted, taught)


def _from_fit(
    records: Iterable[Record],
    source: Source,
    trusted: Trusted | None,
    monitor: Monitor,
    stack: ExitStack,
) -> Scores | SentenceScores | None:
    """None if there is too little to learn from."""
    settings, keep = source.settings, source.save_model
    if source.only != "types" and not source.paper_rule:
        reason = why_types_only(records) or sentence_scores.shortfall(records, settings)
        if reason is None:
            return stack.enter_context(
                sentence_scores.fitted(records, settings, keep, trusted, monitor)
            )
        if source.only == "spans":
            if keep or reason == ONE_MENTION:
                raise InputError(f"the input's spans cannot be repaired: {reason}. Drop --only.")
            monitor.say(f"The input's spans are left as they are: {reason}.")
            return None
        if reason != ONE_MENTION:
            monitor.say(f"The input's spans are left as they are: {reason}.")
    if fit := stack.enter_context(fitted_on(records, settings, keep, monitor)):
        return _by_typing_model(fit[0], records, fit[1], trusted, monitor, stack)
    return None


def _by_typing_model(
    model: Model,
    records: Iterable[Record],
    total: int | None,
    trusted: Trusted | None,
    monitor: Monitor,
    stack: ExitStack,
) -> Scores:
    stream = stack.enter_context(closing(model.score(records)))
    if trusted is None or not trusted.mentions:
        return Scores(stream, total, None, model, trusted)
    audit = _audit_with(model, records, trusted, monitor)
    return Scores(audit.apply(stream), total, audit, model, trusted)


def _own_scores(
    records: Iterable[Record], source: Source, trusted: Trusted | None, monitor: Monitor
) -> Scores | SentenceScores | None:
    if not source.reuse or source.save_model:
        return None
    first = next((record for record in records if record.mentions or marks_spans(record)), None)
    of_sentences = bool(first and has_sentence_scores(first))
    try:
        if of_sentences:
            total = sentence_scores.count_current(records) if source.fit else None
            scores: Scores | SentenceScores = sentence_scores.own(records, total, trusted)
        elif not source.fit and trusted is None:
            scores = Scores(map(own_scores, records))
        else:
            scores = _own_type_scores(records, trusted)
    except StaleScores as stale:
        if not source.fit:
            raise
        if of_sentences or not stale.missing:
            monitor.say(f"{stale}, so the whole input is scored afresh.")
        return None
    if source.fit and (reason := _why_not_these(scores, source, records)):
        monitor.say(f"{reason}, so the whole input is scored afresh.")
        return None
    audit = scores.audit if isinstance(scores, Scores) else None
    # A span that a whole sentence adds is applied, though no score stands for it.
    unused = len(audit.checks) - len(audit.found) if audit else 0
    if unused and trusted and not trusted.sentences:
        monitor.say(f"{unused:,} checked mentions are not in the input; using them needs --model.")
    return scores


def _why_not_these(
    scores: Scores | SentenceScores, source: Source, records: Iterable[Record]
) -> str | None:
    if isinstance(scores, Scores):
        if not any(record.mentions for record in records):
            return None
        if source.only == "spans":
            return "The input's scores are for types alone"
    elif source.paper_rule:
        return "--rule paper needs scores for types"
    elif scores.trusted and scores.trusted.sentences.keys() - scores.trusted.noted:
        return "Checked sentences teach the model itself, and there is no --model"
    return f"{source.refit} shapes a new fit" if source.refit else None


def _own_type_scores(records: Iterable[Record], trusted: Trusted | None) -> Scores:
    checks, found, models, total = trusted.mentions if trusted else {}, {}, set[str](), 0
    try:
        for record, notes in map(own_scores, records):
            total += 1
            models.update(note["fit"]["model"] for note in notes)
            if checks and len(models) > 1:
                raise StaleScores(f"{record.where} was scored by another model than those before")
            for mention, note in zip(record.mentions, notes, strict=True):
                if checks and (check := checks.get(mention.key())):
                    found[mention.key()] = Checked(mention, untaught(note), check.mention.labels)
    except StaleScores as stale:
        stale.missing &= not models
        raise
    stream = ((record, [*filter(None, record.notes)]) for record in records)
    if not checks:
        return Scores(stream, total, trusted=trusted)
    audit = Audit(checks, list(found.values()), [])
    return Scores(audit.apply(stream), total, audit, trusted=trusted)


def _audit_with(
    model: Model, records: Iterable[Record], trusted: Trusted, monitor: Monitor
) -> Audit:
    checks = trusted.mentions
    mentions = (mention for record in records for mention in record.mentions)
    found = {key: mention for mention in mentions if (key := mention.key()) in checks}
    # With no given labels to learn from, these teach only what a text's right labels are.
    outside = [
        Mention(check.mention.sentence, check.mention.start, check.mention.end, ())
        for key, check in checks.items()
        if key not in found
    ]
    if outside:
        monitor.say(
            f"{len(outside):,} checked mentions are not in the input; they serve as examples."
        )

    def examples(some: list[Mention]) -> list[Checked]:
        notes = model.notes(some) if some else []
        pairs = zip(some, notes, strict=True)
        return [Checked(m, note, checks[m.key()].mention.labels) for m, note in pairs]

    return Audit(checks, examples(list(found.values())), examples(outside))


def _unscored(
    records: Iterable[Record], source: Source, trusted: Trusted | None
) -> Iterator[Scored]:
    """A record stays as it came, earlier edits included, unless there is a new check for it."""
    for record in records:
        given = restored(record) if source.restore else record
        new = trusted and trusted.decisions(given, source.only != "types") != decisions_of(given)
        yield given if new else record, []
