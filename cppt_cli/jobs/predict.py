"""`predict`: labels for mentions that have none, or spans for texts that have none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path

from cppt_cli.errors import InputError
from cppt_cli.extract.extractor import Extractor
from cppt_cli.formats.files import read_records
from cppt_cli.jobs.extract import open_extractor
from cppt_cli.jobs.models import open_any_model
from cppt_cli.llm.unlabelled import PLACEHOLDER, with_unlabelled
from cppt_cli.models import folder
from cppt_cli.monitor import Monitor
from cppt_cli.records import notes, source
from cppt_cli.records.annotate import annotated, own_places
from cppt_cli.records.documents import Document, Span, Task
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Output, Record
from cppt_cli.records.sentence import Sentence, marks_spans, sentence_of
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.sniff import guess_format
from cppt_cli.records.stream import Parser, ReadOptions
from cppt_cli.records.tokens import word_places
from cppt_cli.scoring.model import Model
from cppt_cli.scoring.streaming import runs, window_limit
from cppt_cli.spans.model import SpanModel

type Predictor = Model | SpanModel | Extractor
_TEXTS_AT_ONCE = 1024


def open_predictor(model: Path, device: str) -> Predictor:
    if folder.read_card(model).kind in ("typing", "tagger"):
        return open_any_model(model, device)
    return open_extractor(model, None, device)


def lenient(read: ReadOptions) -> ReadOptions:
    """How `predict` needs its records read: the lack of a label is no fault yet."""
    return replace(read, bare=True, on_error="keep")


def records_or_lines(paths: Sequence[str], read: ReadOptions) -> Iterator[Record]:
    """What looks like no format of records is plain text, one text a line."""
    for path in paths or (source.STDIN,):
        if Path(path).is_file() and Path(path.lower().removesuffix(".gz")).suffix not in (
            "",
            ".txt",
        ):
            yield from read_records([path], read)
            continue
        name, parser = source.display_name(path), Parser(read)
        with source.open_input(path) as stream:
            if guess_format(stream) is None:
                for number, line in enumerate(source.text_lines(stream, name), 1):
                    yield parser.record(
                        name, number, {parser.shapes.fields.text: line.rstrip("\r\n")}
                    )
            elif Path(path).is_file():
                yield from read_records([path], read)
            else:
                yield from parser.lines(stream, name)


def predict(
    records: Iterable[Record],
    model: Predictor,
    read: ReadOptions,
    overwrite: bool,
    counts: Counter[str],
    monitor: Monitor,
) -> Iterator[Output]:
    """`records` were read as `lenient(read)` says. Labelled ones stay, unless `overwrite`."""
    bare = replace(read, bare=True)
    records = (next(with_unlabelled([r], bare)) if r.problem else r for r in records)
    types_only = isinstance(model, Model)
    size = window_limit(len(model.card.types)) if isinstance(model, Model) else _TEXTS_AT_ONCE

    def needs_spans(record: Record) -> bool:
        if types_only or not marks_spans(record):
            return False
        return overwrite or not record.mentions or "entities" not in _tasks(model)

    def needs_types(record: Record) -> list[bool]:
        return [overwrite or _is_unlabelled(mention) for mention in record.mentions]

    with monitor.progress("Predicting", None) as advance:
        for run in runs(records, size):
            marked = _marked(model, list(filter(needs_spans, run)), counts)
            asked = [(record, needs_types(record)) for record in run if not needs_spans(record)]
            typed = _typed(model, asked, counts)
            for record in run:
                counts["records"] += 1
                yield Output(record, next(marked if needs_spans(record) else typed))
            advance(len(run))
    if types_only and counts["records"] and not (counts["predicted"] or counts["labelled"]):
        raise InputError(
            "this model types given mentions, and the input has none. To mark spans in text, use "
            "a model that was trained on sentences with all their spans."
        )


def _is_unlabelled(mention: Mention) -> bool:
    return mention.labels in ((), (PLACEHOLDER,))


def _tasks(model: Predictor) -> Sequence[Task]:
    return ["entities"] if isinstance(model, Model | SpanModel) else model.tasks


def _typed(
    model: Predictor, asked: Sequence[tuple[Record, list[bool]]], counts: Counter[str]
) -> Iterator[Json | None]:
    """Each record comes with whether each of its mentions is to be typed."""
    wanted = [(record, list(compress(record.mentions, which))) for record, which in asked]
    wanted = [pair for pair in wanted if pair[1]]
    if not wanted:
        found = iter(list[tuple[Labels, Json]]())
    elif isinstance(model, Model):
        found = _by_typing_model(model, [replace(m, labels=()) for _, some in wanted for m in some])
    elif isinstance(model, SpanModel):
        found = _by_span_model(model, wanted)
    else:
        raise InputError(
            f"{wanted[0][0].where}: an extractor marks spans of its own, and cannot type a given "
            "mention. Use a model from `cppt train`."
        )
    for record, which in asked:
        counts.update(predicted=sum(which), labelled=len(which) - sum(which))
        results = [next(found) if chosen else None for chosen in which]
        yield _with_types(record, results) if any(which) else None


def _by_typing_model(model: Model, mentions: list[Mention]) -> Iterator[tuple[Labels, Json]]:
    found = model.predictions(mentions, model.outputs(mentions))
    for mention, chances in zip(mentions, found, strict=True):
        labels = (
            (max(chances, key=chances.__getitem__),) if mention.single else tuple(sorted(chances))
        )
        yield labels, {"confidence": round(min(chances[name] for name in labels), 4)}


def _by_span_model(
    model: SpanModel, wanted: Sequence[tuple[Record, list[Mention]]]
) -> Iterator[tuple[Labels, Json]]:
    places = [[(mention.start, mention.end) for mention in some] for _, some in wanted]
    sentences = [_bare_sentence(record) for record, _ in wanted]
    for name, chance in chain.from_iterable(model.type_places(sentences, places)):
        yield (name,), {"confidence": round(chance, 4)}


def _bare_sentence(record: Record) -> Sentence:
    sentence = sentence_of(record) or Sentence(record.text, tuple(word_places(record.text)))
    return replace(sentence, spans=())


def _with_types(record: Record, results: Sequence[tuple[Labels, Json] | None]) -> Json:
    labels, noted = [], []
    for mention, old, result in zip(record.mentions, record.notes, results, strict=True):
        labels.append(result[0] if result else mention.labels)
        first = not _is_unlabelled(mention) and notes.REPLACED not in (old or {})
        replaced = {notes.REPLACED: list(mention.labels)} if first else {}
        noted.append(result[1] | replaced if result else {})
    # To an earlier correction, the new labels would look like a person's.
    plain = notes.cleared(record.data, notes.CORRECTION) if record.own else record.data
    return replace(record, data=plain).edited(labels, noted)


def _marked(model: Predictor, records: Sequence[Record], counts: Counter[str]) -> Iterator[Json]:
    assert not isinstance(model, Model)
    sentences = list(map(_bare_sentence, records))
    found: list[tuple[Document, dict[Span, float]]]
    if isinstance(model, SpanModel):
        chances = map(dict, model.predict(sentences))
        found = [(Document(s.text, tuple(c)), c) for s, c in zip(sentences, chances, strict=True)]
    else:
        found = [(each, {}) for each in model.extract([s.text for s in sentences]).documents]
    for record, (document, chance) in zip(records, found, strict=True):
        data, left_out = annotated(record, document, _tasks(model))
        counts.update(predicted=len(document.spans) - left_out, triples=len(document.triples))
        if chance:
            place = own_places(record)
            noted = {place(span[:2]): {"confidence": round(chance[span], 4)} for span in chance}
            data[notes.KEY] = notes.with_entries(data[notes.KEY], noted)
        yield data
