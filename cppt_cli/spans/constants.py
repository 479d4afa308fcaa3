"""Every setting of the span model. docs/spans.md says which data they were chosen on."""

from typing import NamedTuple

# Word vectors.
DEPTHS = (1 / 3, 1 / 2, 2 / 3)
"""The backbone's layers that are averaged. Those above serve its own task more than names."""
WIDTH = 384
NEIGHBOUR_WIDTH, NEIGHBOUR_WEIGHT = 128, 0.7
WORDS_AT_ONCE = 50_000

# The sample that a fit takes, in words, and the fewest distinct spans that it needs.
CPU_SAMPLE, GPU_SAMPLE = 100_000, 500_000
FEWEST_SPANS = 30
MOST_TYPES = 200
"""Memory grows with words times types. Spans of rarer types are left as they are."""

# Heads.
HIDDEN, BATCH_WORDS, LEARNING_RATE = 128, 128, 8e-3
FOLDS = 4
PASSAGE_WORDS = 200
"""In cross-validation, each such part of a long document counts as a sentence."""
COMMON_SHARE = 0.001
"""A word this frequent, and mostly unmarked, is no name: it is not held out as one."""


class Training(NamedTuple):
    steps: int
    """For 10,000 to 60,000 words."""
    dropout: float
    weight_decay: float
    robustness: float = 0.0

    def steps_for(self, words: int) -> int:
        return round(self.steps * max(min(words / 10_000, 1), words / 60_000, 0.1) ** 0.5)


HELD_OUT = Training(900, dropout=0.25, weight_decay=0.3)
"""Learns the file's labels as they are."""
ROBUST = Training(700, dropout=0.65, weight_decay=0.8, robustness=0.7)
"""Learns only their main pattern."""
ROBUST_HEADS, OUTSIDE_WEIGHT = 3, 0.75
SELF_TRAINED = Training(800, dropout=0.4, weight_decay=0.3)

# The file's evidence.
LEAST_F1 = 0.45
"""Held out and against the file's own spans. Below it, disagreement says nothing of the file."""
LEAST_RATES = {"missing": 0.04, "spurious": 0.03, "edge": 0.05, "type": 0.03, "cut": 0.01}
"""What carefully labelled files reach. A rate's lower bound must pass it."""
CAUTION = {0.45: 3, 0.65: 1, 0.75: 1, 0.85: 0.4}
"""What those rates are multiplied by, for each F1."""
STANDARD_ERRORS = 2.0

# Edits.
LEAST_CANDIDATE = 0.25
"""The belief that a span needs to be proposed."""
LEAST_PREDICTED = 0.4
"""And to be marked in plain text."""
LEAST_SHOWN = 0.03
"""The confidence that an edit needs to be listed."""
LEAST_GAIN = 0.08
"""For a backed edit: the errors expected to go, less those made, for each span that it touches."""
LEAST_UNAIDED, WARINESS = 0.6, 2
"""The confidence that an unaided edit needs. A removal needs more by that many times the excess
of missing over spurious spans: heads that learn from omissions doubt right spans too."""
LEAST_REPLACEMENT = 0.45
"""A wrong span is removed if its replacement is less likely than this."""
CLOSE_CALL = (-0.05, 0.1)
"""Round the confidence that an edit needs: where a student leaves the sentence to its teacher."""
RATE_SCALE = 50
UNAIDED_WEIGHTS = (
    (4.07, 1.27, -0.27, 0.23, 0.26, -0.15, -0.20, -0.01, 0.00, -3.19, -0.45, 0.04),
    (-2.97, 1.16, 0.42, -0.25, 0.55, 0.56, -0.50, -0.23, 0.20, 1.17, 1.25, 0.20),
    (-5.77, 0.62, 0.57, 0.75, 0.25, 0.15, -0.01, 0.04, 0.81, 2.69, 0.99, -0.35),
    (-3.59, 1.18, 0.83, -0.06, -0.37, 1.10, -0.65, -0.21, 1.07, 1.14, 1.32, 0.04),
    (1.90, 1.21, -0.36, -0.04, -0.11, 0.53, -0.33, -0.50, -0.28, -4.02, -0.81, 2.02),
    (5.02, 0.48, 0.34, 0.21, 0.20, 0.10, -0.10, -0.19, -0.25, -3.74, -1.51, 0.72),
    (3.97, 1.11, 0.54, 0.14, 0.00, 1.01, -1.08, 0.14, -0.58, -1.79, -1.72, 0.01),
)
"""For each role of a candidate and each cue. To fit new ones, see benchmarks/spans_weights.py."""

# Checked sentences.
FIRST_TRUST, FINAL_TRUST = (2.0, 1.0, 1.0), (1.0, 0.5, 0.5, 2.0)
"""The weight, before any check, of the given tags and of the robust, held-out and self-trained
heads."""
POSITION_VECTORS, TYPE_VECTORS, FINAL_VECTORS = 0.12, 0.2, 0.03
"""The prior spread of the weights on the word vectors."""
CHECKED_WEIGHT = 8
"""How many unchecked words a checked one is worth in self-training."""
SELF_TRAINED_SHARE, TEMPERATURE = 0.3, 1.15
"""A few checks leave the blend too sure, and too quick to overrule the self-trained heads."""
CHECKED_CUES = (1.56, 1.27, -0.45, 0.48, 0.51, -0.55, -0.29)
CHECKED_ROLES = (0.0, -0.02, -0.34, -0.32, 0.26, 0.25, 0.3)
"""The weight of each cue of a candidate, and of each role."""
GAIN_STANDARD_ERRORS = 1.0
"""By how much the checks must favour a choice, in cross-validation, for it to be made."""
MANY_ERRORS, GAIN_AFTER_MANY = 60, 0.25
"""With that many errors to learn from, harm is unlikely, and a slighter sign of gain will do."""
