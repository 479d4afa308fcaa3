"""A fitted span model: it assesses labelled sentences, and marks spans in plain ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cppt_cli.models.card import Card
from cppt_cli.records.documents import Span
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.span_edits import Assessment
from cppt_cli.records.tokens import Place
from cppt_cli.spans import constants, unaided
from cppt_cli.spans.beliefs import Beliefs
from cppt_cli.spans.checks import Taught
from cppt_cli.spans.corpus import Corpus, Floats, as_array
from cppt_cli.spans.evidence import Evidence
from cppt_cli.spans.heads import Inputs
from cppt_cli.spans.reader import Reader
from cppt_cli.spans.sampling import runs_of
from cppt_cli.spans.unaided import Reading, Seen, Taggers


@dataclass(frozen=True)
class SpanModel:
    card: Card
    reader: Reader
    taggers: Taggers
    seen: Seen
    evidence: Evidence
    backed: bool
    """Whether the file's evidence, or the checks, support making edits at all."""
    taught: Taught | None = None
    teacher: Reader | None = None
    """Reads again, for a student, each sentence with an edit that is a close call."""

    @property
    def id(self) -> str:
        return self.card.id

    @property
    def types(self) -> list[str]:
        return self.card.types

    def read(self, sentences: Sequence[Sentence]) -> Reading:
        vectors = np.vstack(self.reader.vectors(sentences))
        return self.taggers.read(Corpus.of(sentences, self.types), vectors)

    def assess(self, sentences: Sequence[Sentence]) -> list[Assessment]:
        """Each result depends on its own sentence alone."""
        runs = runs_of(sentences, constants.WORDS_AT_ONCE)
        return [found for run in runs for found in self._assess(run)]

    def _assess(self, sentences: Sequence[Sentence]) -> list[Assessment]:
        found = self._assess_alone(sentences)
        if not (self.teacher and self.backed):
            return found
        needed = (1 + constants.LEAST_GAIN) / 2 if self.taught else constants.LEAST_UNAIDED
        low, high = (needed + margin for margin in constants.CLOSE_CALL)
        close = [
            at
            for at, own in enumerate(found)
            if any(low <= e.confidence <= high for e in own.edits)
        ]
        teacher = replace(self, reader=self.teacher, teacher=None)
        for at, own in zip(close, teacher.assess([sentences[at] for at in close]), strict=True):
            found[at] = own
        return found

    def _assess_alone(self, sentences: Sequence[Sentence]) -> list[Assessment]:
        if self.taught:
            return self.taught.assess(self.read(sentences), self.seen, self.backed)
        return unaided.assess(self.read(sentences), self.seen, self.evidence, self.backed)

    def predict(self, sentences: Sequence[Sentence]) -> list[list[tuple[Span, float]]]:
        """Each sentence's spans, in order, with their chances. Its given spans play no part."""
        runs = runs_of(sentences, constants.WORDS_AT_ONCE)
        return [found for run in runs for found in self._predict(run)]

    def _predict(self, sentences: Sequence[Sentence]) -> list[list[tuple[Span, float]]]:
        found: list[list[tuple[Span, float]]] = [[] for _ in sentences]
        corpus = Corpus.of(sentences, self.types)
        beliefs = self.beliefs(corpus, np.vstack(self.reader.vectors(sentences)))
        spans = dict(sorted(beliefs.spans(constants.LEAST_PREDICTED).items()))
        places, types = as_array(spans), np.array(list(spans.values()), np.int64)
        numbers = corpus.sentence_at(places[:, 0])
        own = (places - corpus.starts[numbers, None]).tolist()
        for at, words, kind, chance in zip(
            numbers, own, types, beliefs.chances(places, types), strict=True
        ):
            start, end = sentences[at].place(*words)
            found[at].append((Span(start, end, self.types[kind]), float(chance)))
        return found

    def type_places(
        self, sentences: Sequence[Sentence], places: Sequence[Sequence[Place]]
    ) -> list[list[tuple[str, float]]]:
        """The likeliest type at each of a sentence's `places`, and its chance if it is a span."""
        if not sentences:
            return []
        corpus, found = Corpus.of(sentences, self.types), []
        beliefs = self.beliefs(corpus, np.vstack(self.reader.vectors(sentences)))
        for sentence, start, own in zip(sentences, corpus.starts[:-1], places, strict=True):
            words = as_array([sentence.word_range(place) for place in own]) + start
            chances = np.full((len(words), len(self.types)), 1 / len(self.types))
            # A place of nothing but white space has no word to go by.
            read = words[:, 0] < words[:, 1]
            chances[read] = beliefs.types(words[read])
            found.append([(self.types[row.argmax()], float(row.max())) for row in chances])
        return found

    def beliefs(self, corpus: Corpus, vectors: Floats) -> Beliefs:
        """What the best tagger that the model has makes of the words alone."""
        heads = self.taught.self_trained if self.taught else self.taggers.held_out
        return Beliefs(heads.scores(Inputs(vectors, corpus.starts)), corpus.starts)
