"""Learning from checked sentences, and testing on them whether it helps.

Every step is cross-validated over the same folds of sentences, so a checked sentence is always
scored by parts that never saw its answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cppt_cli.monitor import Monitor
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.span_edits import Assessment, with_edits
from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import Beliefs
from cppt_cli.spans.blend import Blend, Cues
from cppt_cli.spans.candidates import Candidates
from cppt_cli.spans.corpus import POSITIONS, Corpus, Flags, Floats, Keys, as_array, text_keys
from cppt_cli.spans.edits import Policy, assessments
from cppt_cli.spans.heads import Ensemble, train_each, word_weights
from cppt_cli.spans.names import Names
from cppt_cli.spans.unaided import Reading, Seen, sentence_folds

_ONE_EDIT = 2
"""A right move or change of type removes two errors."""


@dataclass(frozen=True)
class Taught:
    self_trained: Ensemble
    blends: Sequence[Blend]
    """One for each fold, like the heads, and last the one that saw every check."""
    checked_texts: Keys
    names: Names
    """As the file marks them once it is corrected."""

    @classmethod
    def fit(
        cls,
        reading: Reading,
        right: Corpus,
        checked: Flags,
        compared: Flags,
        seed: int,
        monitor: Monitor,
    ) -> Taught:
        """`right` is the reading's corpus with the right spans in the `checked` sentences.

        The `compared` ones are those that the input has too, so that their given spans mean
        something.
        """
        corpus, folds = reading.corpus, sentence_folds(reading.corpus)
        tags, spans = right.tags(), as_array(right.spans)
        known, compared_words = corpus.per_word(checked), corpus.per_word(compared)

        parts = [compared_words & (folds != fold) for fold in range(constants.FOLDS)]

        # The checks correct the whole file once, and new heads learn from that.
        cues, plans = Cues(reading), []
        weights = word_weights(corpus) * np.where(known, constants.CHECKED_WEIGHT, 1)
        for fold, part in enumerate(parts):
            blend = Blend.fit(cues, tags, spans, part)
            guessed = np.exp(blend.scores(cues, np.arange(len(corpus))), dtype=np.float32)
            guessed[:, POSITIONS:] *= 1 - guessed[:, :1]
            guessed[known] = tags[known]
            plans.append((guessed, weights * (folds != fold), constants.SELF_TRAINED))
        heads = Ensemble(train_each(reading.inputs, plans, seed, monitor))
        checked_texts = text_keys(corpus.sentences)[checked]
        cues = Cues(reading, heads.scores(reading.inputs, np.where(known, folds, -1)))
        blends = [Blend.fit(cues, tags, spans, part) for part in (*parts, compared_words)]
        blended, _ = _beliefs(reading, heads, blends, checked_texts)
        mentioned = [*corpus.spans, *blended.spans(constants.LEAST_CANDIDATE)]
        return cls(heads, blends, checked_texts, Names.of(_corrected(corpus, blended), mentioned))

    def candidates(self, reading: Reading, seen: Seen) -> Candidates:
        corpus = reading.corpus
        beliefs = _beliefs(reading, self.self_trained, self.blends, self.checked_texts)
        corrected = _corrected(corpus, beliefs[0])
        return Candidates.of(corpus, beliefs, self.names, seen.counted(corpus), corrected)

    def assess(self, reading: Reading, seen: Seen, backed: bool) -> list[Assessment]:
        corpus, candidates = reading.corpus, self.candidates(reading, seen)
        weights = np.array([(role, *constants.CHECKED_CUES) for role in constants.CHECKED_ROLES])
        policy, chances = Policy(seen.may_edit(corpus, backed)), candidates.chances(weights)
        return assessments(corpus, candidates, chances, policy, "in the checked sentences")


def _beliefs(
    reading: Reading, heads: Ensemble, blends: Sequence[Blend], checked_texts: Keys
) -> tuple[Beliefs, Beliefs]:
    """The blend's, and the self-trained heads' alone."""
    corpus = reading.corpus
    checked = corpus.per_word(np.isin(text_keys(corpus.sentences), checked_texts))
    folds = np.where(checked, sentence_folds(corpus), -1)
    learnt = heads.scores(reading.inputs, folds)
    cues, scores = Cues(reading, learnt), constants.SELF_TRAINED_SHARE * learnt
    for fold in np.unique(folds):
        words = np.flatnonzero(folds == fold)
        scores[words] += blends[fold].scores(cues, words)
    return Beliefs(scores / constants.TEMPERATURE, corpus.starts), Beliefs(learnt, corpus.starts)


def _corrected(corpus: Corpus, beliefs: Beliefs) -> Corpus:
    return replace(corpus, spans=beliefs.spans(1 / 2))


def gains(
    given: Sequence[Sentence], right: Sequence[Sentence], found: Sequence[Assessment]
) -> Floats:
    """The errors that the backed edits remove from each passage, less those that they make."""

    def gain(before: Sentence, answer: Sentence, assessment: Assessment) -> Floats:
        after = with_edits(before.spans, (edit for edit in assessment.edits if edit.backed))
        passages = np.zeros(len(before.words) // constants.PASSAGE_WORDS + 1)
        for sign, spans in ((1, before.spans), (-1, after)):
            for span in {*spans} ^ {*answer.spans}:
                passages[before.word_range(span[:2])[0] // constants.PASSAGE_WORDS] += sign
        return passages

    return np.concatenate(list(map(gain, given, right, found, strict=True)))


def is_clear(gains: Floats, standard_errors: float = constants.GAIN_STANDARD_ERRORS) -> bool:
    """Whether their sum is above zero by more than chance, or one lucky edit, would make it."""
    error = np.sqrt(np.square(gains).sum() + _ONE_EDIT**2)
    return bool(gains.sum() > standard_errors * error)
