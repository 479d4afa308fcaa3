"""Span repair on every suite: unaided, with checked sentences, on clean data, and beside cleanlab.

    python benchmarks/spans.py DATA [quality] [published] [tagger] [--work DIR] [--backbone NAME]

DATA holds spans/ and ner/. A suite is a folder with noisy.jsonl, clean.jsonl and trusted.jsonl.
The backbone reads each text once, into WORK/cache. It needs the `bench` extra.
"""

import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import header, row

from cppt_cli.formats.files import read_records
from cppt_cli.jobs import span_fit
from cppt_cli.metrics.span_noise import SpanCheck, estimate_from_checks
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Silent
from cppt_cli.records.documents import Span
from cppt_cli.records.sentence import sentence_of
from cppt_cli.records.span_edits import with_edits
from cppt_cli.records.stream import ReadOptions
from cppt_cli.records.tags import find_spans
from cppt_cli.spans.corpus import BEGIN, END, INSIDE, OUTSIDE, POSITIONS, SINGLE

PUBLISHED = {
    "crossner/music.jsonl": None,
    "wikiann_en/val.conllu": 1500,
    "wikineural_en/val.conllu": 700,
    "wnut17/wnut17train.conll": None,
}
"""With the size of the sample."""


def sentences(path: Path) -> list:
    return list(filter(None, map(sentence_of, read_records((str(path),), ReadOptions()))))


def corrected(model, given: list) -> list:
    pairs = zip(given, model.assess(given), strict=True)
    return [
        replace(one, spans=with_edits(one.spans, [edit for edit in found.edits if edit.backed]))
        for one, found in pairs
    ]


def errors(found: list, right: list, skipped=()) -> int:
    pairs = zip(found, right, strict=True)
    return sum(len({*a.spans} ^ {*b.spans}) for a, b in pairs if a.text not in skipped)


def changed(model, given: list) -> str:
    """The spans that edits touch, as a share of those given."""
    edits = [edit for found in model.assess(given) for edit in found.edits if edit.backed]
    touched = sum(max(len(edit.before), len(edit.after)) for edit in edits)
    return f"{touched / sum(len(one.spans) for one in given):.2%}"


class Suite:
    def __init__(self, folder: Path, settings: Settings) -> None:
        names = ("noisy", "clean", "trusted")
        self.noisy, self.clean, self.trusted = (sentences(folder / f"{n}.jsonl") for n in names)
        self.model = span_fit.fit(self.noisy, settings, Silent())
        self._given = {one.text: one for one in self.noisy}

    def net_fixed(self, found: list, checks: int = 0) -> float:
        """The errors removed, less those made, as a percentage of those outside the checks."""
        skipped = {one.text for one in self.trusted[:checks]}
        before = errors(self.noisy, self.clean, skipped)
        return 100 * (before - errors(found, self.clean, skipped)) / before

    def taught(self, count: int):
        pairs = [(self._given[right.text], right) for right in self.trusted[:count]]
        return span_fit.learn_from_checks(self.model, self.noisy, pairs, Silent())

    def with_checks(self, count: int) -> list:
        right = {one.text: one for one in self.trusted[:count]}
        return [right.get(one.text, one) for one in corrected(self.taught(count), self.noisy)]

    def interval(self) -> str:
        """That of `check --trusted`, beside the true rate."""
        checks = [SpanCheck(self._given[one.text].spans, one.spans) for one in self.trusted]
        every = [SpanCheck(a.spans, b.spans) for a, b in zip(self.noisy, self.clean, strict=True)]
        low, high = estimate_from_checks(checks, len(every)).interval
        return f"{estimate_from_checks(every, len(every)).rate:.1%} ({low:.1%} to {high:.1%})"

    def cleanlab(self) -> list:
        """The words that its token classification flags take the held-out heads' BIO tag."""
        from cleanlab.token_classification.filter import find_label_issues

        def in_bio(tags: np.ndarray) -> np.ndarray:
            opens, goes_on = (
                tags[:, two].sum(1)[:, None] for two in ([BEGIN, SINGLE], [INSIDE, END])
            )
            types = tags[:, POSITIONS:]
            return np.hstack([tags[:, [OUTSIDE]], opens * types, goes_on * types])

        reading = self.model.read(self.noisy)
        cuts = reading.corpus.starts[1:-1]
        chances = np.split(in_bio(np.exp(reading.held_out.scores)), cuts)
        labels = [own.tolist() for own in np.split(in_bio(reading.corpus.tags()).argmax(1), cuts)]
        for number, word in find_label_issues(labels, chances, n_jobs=1):
            labels[number][word] = int(chances[number][word].argmax())
        names = ["O", *(f"{prefix}-{name}" for prefix in "BI" for name in self.model.types)]
        return [
            replace(
                one,
                spans=[
                    Span(*one.place(a, b), name)
                    for a, b, name in find_spans([names[n] for n in own])
                ],
            )
            for one, own in zip(self.noisy, labels, strict=True)
        ]


def quality(data: Path, settings: Settings) -> None:
    header(
        "Suite",
        "cleanlab",
        "Unaided",
        "25 checks",
        "100 checks",
        "Clean twin changed",
        "Noisy model on the twin",
        "True noise (interval)",
    )
    twins = {}
    for folder in sorted((data / "spans").iterdir()):
        suite = Suite(folder, settings)
        if (key := tuple(suite.clean)) not in twins:
            twins[key] = changed(span_fit.fit(suite.clean, settings, Silent()), suite.clean)
        figures = [
            suite.net_fixed(suite.cleanlab()),
            suite.net_fixed(corrected(suite.model, suite.noisy)),
        ]
        figures += [suite.net_fixed(suite.with_checks(count), count) for count in (25, 100)]
        cells = (f"{figure:.1f}" for figure in figures)
        row(folder.name, *cells, twins[key], changed(suite.model, suite.clean), suite.interval())


def published(data: Path, settings: Settings) -> None:
    header("Published set", "Sentences", "Spans changed")
    for name, size in PUBLISHED.items():
        given = sentences(data / "ner" / name)
        given = random.Random(1).sample(given, size) if size else given
        row(name, len(given), changed(span_fit.fit(given, settings, Silent()), given))


def tagger(data: Path, settings: Settings) -> None:
    """A new span model, with another seed, that sees nothing but each version of the labels."""
    folder = data / "spans/wikigold-distant"
    suite, test = Suite(folder, settings), sentences(folder / "test.jsonl")
    versions = {
        "noisy": suite.noisy,
        "corrected unaided": corrected(suite.model, suite.noisy),
        "corrected with 100 checks": suite.with_checks(100),
        "clean": suite.clean,
    }
    header("Labels of wikigold-distant", "Test F1")
    for name, labelled in versions.items():
        # The cache holds this order of the sentences, which the seed of a whole fit would change.
        fresh = span_fit.fit_heads(suite.model.card, suite.model.reader, labelled, 1, Silent())
        row(name, f"{100 * span_fit.scores_on(fresh, test)['f1']:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (quality, published, tagger)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--work", type=Path)
    parser.add_argument("--backbone", default=Settings.backbone)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(backbone=args.backbone, cache=str(Path(args.work or scratch, "cache")))
        for name in args.parts or parts:
            parts[name](args.data, settings)


if __name__ == "__main__":
    main()
