"""What is learnt from a file's own labels, with no sentence checked."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cppt_cli.monitor import Monitor
from cppt_cli.records.span_edits import Assessment
from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import Beliefs
from cppt_cli.spans.candidates import Candidates
from cppt_cli.spans.corpus import OUTSIDE, Corpus, Floats, Ints, Keys, labelling_keys, text_keys
from cppt_cli.spans.edits import Policy, assessments
from cppt_cli.spans.evidence import Evidence
from cppt_cli.spans.heads import Ensemble, Inputs, train_each, word_weights
from cppt_cli.spans.names import Names


class Reading(NamedTuple):
    """Some sentences, and what the two ensembles make of them."""

    corpus: Corpus
    inputs: Inputs
    robust: Beliefs
    held_out: Beliefs


@dataclass(frozen=True)
class Seen:
    """The sentences that a model's evidence is about."""

    texts: Keys
    labellings: Keys
    names: Names

    @classmethod
    def of(cls, reading: Reading) -> Seen:
        corpus, least = reading.corpus, constants.LEAST_CANDIDATE
        names = [*corpus.spans, *reading.robust.spans(least), *reading.held_out.spans(least)]
        texts, labellings = text_keys(corpus.sentences), labelling_keys(corpus.sentences)
        return cls(np.sort(texts), np.sort(labellings), Names.of(corpus, names))

    def counted(self, corpus: Corpus) -> Ints:
        return corpus.per_word(np.isin(labelling_keys(corpus.sentences), self.labellings) * 1)

    def may_edit(self, corpus: Corpus, backed: bool) -> list[bool]:
        """Only sentences that may be the work that was judged.

        One that was labelled anew since the fit is not, nor is one with only unknown types.
        """
        known = set(corpus.types)
        foreign = np.array(
            [
                bool(s.spans) and known.isdisjoint(span.type for span in s.spans)
                for s in corpus.sentences
            ]
        )
        same_text = np.isin(text_keys(corpus.sentences), self.texts)
        same_spans = np.isin(labelling_keys(corpus.sentences), self.labellings)
        return (backed & ~foreign & (same_spans | ~same_text)).tolist()


@dataclass(frozen=True)
class Taggers:
    robust: Ensemble
    held_out: Ensemble
    common_words: Ints

    @classmethod
    def fit(
        cls, corpus: Corpus, inputs: Inputs, count: int, seed: int, monitor: Monitor
    ) -> Taggers:
        """With `count` folds."""
        tags, weights = corpus.tags(), word_weights(corpus)
        keys, words, counts = np.unique(corpus.folded_keys, return_inverse=True, return_counts=True)
        unmarked = np.bincount(words, tags[:, OUTSIDE]) > counts / 2
        common = keys[unmarked & (counts > constants.COMMON_SHARE * len(corpus))]
        folds = _name_folds(corpus, common, count)
        # A span that is left out is the commonest fault, so an unmarked word proves less.
        wary = weights * np.where(tags[:, OUTSIDE], constants.OUTSIDE_WEIGHT, 1)
        plans = [(tags, wary, constants.ROBUST)] * constants.ROBUST_HEADS
        plans += [(tags, weights * (folds != k), constants.HELD_OUT) for k in range(count)]
        heads = train_each(inputs, plans, seed, monitor)
        return cls(Ensemble(heads[:-count]), Ensemble(heads[-count:]), common)

    def read(self, corpus: Corpus, vectors: Floats) -> Reading:
        inputs = Inputs(vectors, corpus.starts)
        folds = _name_folds(corpus, self.common_words, len(self.held_out.heads))
        scores = self.robust.scores(inputs), self.held_out.scores(inputs, folds)
        return Reading(corpus, inputs, *(Beliefs(own, corpus.starts) for own in scores))

    def with_types(self, count: int) -> Taggers:
        return replace(
            self, robust=self.robust.widened(count), held_out=self.held_out.widened(count)
        )


def sentence_folds(corpus: Corpus, count: int = constants.FOLDS) -> Ints:
    """A long document is spread over the folds."""
    passages = (
        np.arange(len(corpus)) - corpus.per_word(corpus.starts[:-1])
    ) // constants.PASSAGE_WORDS
    return (
        corpus.per_word((text_keys(corpus.sentences) % count).astype(np.int64)) + passages
    ) % count


def _name_folds(corpus: Corpus, common_words: Ints, count: int) -> Ints:
    """A word is held out wherever it stands, since a head that saw it once repeats its label."""
    common = np.isin(corpus.folded_keys, common_words)
    return np.where(common, sentence_folds(corpus, count), corpus.folded_keys % count)


def candidates_of(reading: Reading, seen: Seen, evidence: Evidence) -> Candidates:
    """To their own cues it adds the file's rate of their kind of fault, and three for all kinds."""
    corpus, rates = reading.corpus, evidence.rates
    found = Candidates.of(
        corpus, (reading.robust, reading.held_out), seen.names, seen.counted(corpus), corpus
    )
    edges = rates["edge"] + rates["cut"]
    by_role = np.array(
        [0, rates["missing"], edges, rates["type"], rates["spurious"], edges, rates["type"]]
    )
    own, cut, missing = (
        np.log1p(constants.RATE_SCALE * rate)
        for rate in (by_role[found.roles], rates["cut"], rates["missing"])
    )
    context = np.broadcast_arrays(own, bool(evidence.findings), cut, missing)
    return replace(found, cues=np.column_stack([found.cues, *context]))


def assess(reading: Reading, seen: Seen, evidence: Evidence, backed: bool) -> list[Assessment]:
    candidates = candidates_of(reading, seen, evidence)
    chances = candidates.chances(np.array(constants.UNAIDED_WEIGHTS))
    excess = max(evidence.rates["missing"] - evidence.rates["spurious"], 0)
    least = constants.LEAST_UNAIDED
    policy = Policy(
        seen.may_edit(reading.corpus, backed), least, least + constants.WARINESS * excess
    )
    return assessments(reading.corpus, candidates, chances, policy, "in this file")
