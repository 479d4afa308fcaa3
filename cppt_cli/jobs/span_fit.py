"""The span model's fit from top to bottom, and its saving and opening."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cppt_cli.errors import InputError
from cppt_cli.metrics.extraction import extraction_scores
from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.records.documents import Document
from cppt_cli.records.sentence import Sentence
from cppt_cli.scoring.windows import Window
from cppt_cli.spans import checks, constants, storage, unaided
from cppt_cli.spans.corpus import Corpus
from cppt_cli.spans.evidence import Evidence
from cppt_cli.spans.heads import Inputs
from cppt_cli.spans.model import SpanModel
from cppt_cli.spans.reader import Encoder, OnnxEncoder, Reader, States
from cppt_cli.spans.sampling import Sample, sample, shortfall
from cppt_cli.spans.unaided import Seen, Taggers
from cppt_cli.spans.vectors import Store
from cppt_cli.terminal import counted

if TYPE_CHECKING:
    from cppt_cli.neural.tagger.encoder import TorchEncoder

__all__ = ["fit", "learn_from_checks", "open_model", "save", "scores_on", "shortfall"]


def fit(
    sentences: Iterable[Sentence],
    settings: Settings,
    monitor: Monitor,
    folds: int = constants.FOLDS,
) -> SpanModel:
    """Reads `sentences` once."""
    return fit_on(sample_to_fit(sentences, settings), settings, monitor, folds)


def sample_to_fit(sentences: Iterable[Sentence], settings: Settings) -> Sample:
    from cppt_cli.neural.training.device import Device

    on_cpu = Device.choose(settings.device).name == "cpu"
    words = constants.CPU_SAMPLE if on_cpu else constants.GPU_SAMPLE
    limits = (words, 0) if settings.sample is None else (0, settings.sample)
    return sample(sentences, *limits, settings.seed)


def fit_on(drawn: Sample, settings: Settings, monitor: Monitor, folds: int) -> SpanModel:
    from cppt_cli.neural.tagger.encoder import new_encoder
    from cppt_cli.neural.training.device import Device

    device, (taken, out_of, left_out) = Device.choose(settings.device), drawn
    which = f"a sample of {len(taken):,} out of " if left_out else ""
    monitor.say(f"Fitting {settings.backbone} on {which}{counted(out_of, 'sentence')}.")
    if (settings.layers, settings.epochs, settings.learning_rate) != (None, None, None):
        monitor.say("--layers, --epochs and --learning-rate do not apply to a span model.")
    encoder, cutter, card = new_encoder(settings, device, (sentence.text for sentence in taken))
    reader = Reader.fit(cutter, encoder, taken, monitor)
    reader = replace(reader, encoder=replace(encoder, cache=None))
    return fit_heads(card, reader, taken, settings.seed, monitor, folds)


def fit_heads(
    card: Card,
    reader: Reader,
    sentences: Sequence[Sentence],
    seed: int,
    monitor: Monitor,
    folds: int = constants.FOLDS,
) -> SpanModel:
    """All that depends on the labels: the taggers, and the test of whether the file is noisy."""
    counts = Counter(span.type for sentence in sentences for span in sentence.spans)
    types = sorted(name for name, _ in counts.most_common(constants.MOST_TYPES))
    if len(counts) > len(types):
        monitor.say(f"Only the {len(types)} commonest types are learnt; --only types takes all.")
    if not types:
        raise InputError("the sample of the input has no span. Raise --sample.")
    corpus, vectors = Corpus.of(sentences, types), np.vstack(reader.vectors(sentences))
    taggers = Taggers.fit(corpus, Inputs(vectors, corpus.starts), folds, seed, monitor)
    reading = taggers.read(corpus, vectors)
    seen = Seen.of(reading)
    evidence = Evidence.of(corpus, reading.held_out, reading.robust, seen.names)
    if findings := evidence.findings:
        monitor.say(f"The spans are noisy: {'; '.join(findings)}.")
    else:
        monitor.say("The file itself shows no clear noise, so edits need checked sentences.")
    card = replace(card, types=types)
    return storage.identified(SpanModel(card, reader, taggers, seen, evidence, bool(findings)))


def learn_from_checks(
    model: SpanModel,
    sentences: Iterable[Sentence],
    checked: Sequence[tuple[Sentence | None, Sentence]],
    monitor: Monitor,
) -> SpanModel:
    """`checked` has each sentence as the input has it, if it does, and as it should be.

    What the model learnt from earlier checks is replaced.
    """
    pairs = sorted(checked, key=lambda pair: (pair[0] is None, pair[1].text))
    compared = sum(before is not None for before, _ in pairs)
    if not compared:
        return model
    given = [before or after for before, after in pairs]
    right = [replace(one, spans=after.spans) for one, (_, after) in zip(given, pairs, strict=True)]
    texts, seed = {sentence.text for sentence in given}, model.card.settings["seed"]
    words = max(constants.CPU_SAMPLE, len(model.reader.store.rows) if model.reader.store else 0)
    rest = [one for one in sample(sentences, words, 0, seed).sentences if one.text not in texts]

    new = sorted({span.type for one in right for span in one.spans} - set(model.types))
    card, taggers = replace(model.card, types=model.types + new), model.taggers.with_types(len(new))
    store = Store.of(given + rest, model.reader.vectors(given + rest, monitor))
    model = replace(model, card=card, taggers=taggers, reader=replace(model.reader, store=store))
    reading = model.read(given + rest)
    seen, order = Seen.of(reading), np.arange(len(given + rest))
    answers = Corpus.of(right + rest, model.types)
    taught = checks.Taught.fit(
        reading, answers, order < len(given), order < compared, seed, monitor
    )

    # The checks decide between the edits that they taught, the unaided edits, and none.
    tested, noisy = model.read(given[:compared]), bool(model.evidence.findings)
    with_checks = checks.gains(given, right, taught.assess(tested, seen, backed=True))
    without = checks.gains(given, right, unaided.assess(tested, seen, model.evidence, noisy))
    noisy = noisy and not checks.is_clear(-without)
    errors = sum(len({*a.spans} ^ {*b.spans}) for a, b in zip(given, right, strict=True))
    many = errors >= constants.MANY_ERRORS
    needed = constants.GAIN_AFTER_MANY if many else constants.GAIN_STANDARD_ERRORS
    helps = checks.is_clear(with_checks - without * noisy, needed)
    monitor.say(
        f"Cross-validated on {counted(compared, 'checked sentence')} with "
        f"{counted(errors, 'error')}, learning from them removes {with_checks.sum():.0f}."
        + ("" if helps else " That is no clear gain: check more sentences.")
    )
    kept = taught if helps else None
    return storage.identified(replace(model, seen=seen, taught=kept, backed=helps or noisy))


def scores_on(model: SpanModel, sentences: Sequence[Sentence]) -> dict[str, float]:
    """The precision, recall and F1 of the model's own spans against those of `sentences`."""
    gold = [Document(sentence.text, sentence.spans) for sentence in sentences]
    marked = zip(sentences, model.predict(sentences), strict=True)
    found = [Document(one.text, tuple(span for span, _ in spans)) for one, spans in marked]
    scores = extraction_scores(gold, found, "entities")
    return {name: scores[name] for name in ("precision", "recall", "f1")}


def save(model: SpanModel, target: Path) -> None:
    with folder.writing(target, model.card) as draft:
        storage.write(model, draft)
        model.reader.encoder.write(draft)


def open_model(source: Path, device: str) -> SpanModel:
    def encoder_of(card: Card) -> Encoder:
        kind = _SavedTorchEncoder if card.runtime == "torch" else OnnxEncoder
        return kind(source, card, device)

    return storage.load(source, encoder_of, device)


class _SavedTorchEncoder:
    """Imports torch only for a sentence that the folder has no vectors for."""

    def __init__(self, source: Path, card: Card, device: str) -> None:
        self._source, self._card, self._device = source, card, device
        self.width: int = card.details["width"]

    @cached_property
    def loaded(self) -> TorchEncoder:
        from cppt_cli.neural.tagger.encoder import saved_encoder
        from cppt_cli.neural.training.device import Device

        return saved_encoder(self._source, self._card, Device.choose(self._device))

    @property
    def words_at_once(self) -> int:
        return self.loaded.words_at_once

    def __call__(self, windows: Sequence[Window]) -> States:
        return self.loaded(windows)

    def write(self, draft: Path) -> None:
        shutil.copyfile(self._source / folder.TORCH_WEIGHTS, draft / folder.TORCH_WEIGHTS)
