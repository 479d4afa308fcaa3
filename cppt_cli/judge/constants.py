"""The judge's chosen constants. Limits on memory, tolerances and floors stand with their code."""

# The belief
VIEW_WEIGHTS = (1.0, 1.0, 1.3, 0.5, 1.3, 0.7)
"""With the hypernym: the mention (middle and top), the mask, the sentence. Then without the name,
its slot and the sentence."""
HINT_FLOOR = 1e-3
"""Added to the probability of a type's words, which bounds what a hint can say against it."""
COMPONENTS = 512
"""Principal components of the backbone's vectors."""
PENALTY = 2.0
"""Of the ridge regression on them."""
READOUT_PENALTY = 0.3
"""Of the regression that gives unseen mentions their belief."""
ESTIMATE_FLOOR = 0.01
"""A regression cannot tell a smaller chance from none."""
FEWEST_NAMES = 3
"""A set of labels that this many names share may be right as a whole, and becomes a class."""

# The noise channel
FIRST_RATE = 0.2
"""Of each kind of mistake. A fit that starts near zero stays there."""
PRIOR_MENTIONS = 20
"""A rate for few mentions is pulled towards the file's, as if by this many more."""
MOST_CONFUSION = 2.0
"""How many times the file's rate a class may turn into a label that is no larger than itself."""
LOST_BRANCH = 0.5
"""Discounts the loss of one of two unrelated types. Careful annotators differ on those too."""
FURTHER_MISTAKE = 0.1
"""The chance of each wrong label after a mention's first. A long, rare set is likelier right."""

# The test of a kind of edit
PHANTOM_NOISE = 0.2
"""The share of a good belief's own errors that can pass for noise in clean labels."""
STANDARD_ERRORS = 1.5
"""By which the noise must exceed that."""
LEAST_RELIABILITY = 0.8
"""How well a belief must agree with itself about a name."""

# Checked records: prior variances of a shift in log-odds
SHIFT_OF_TYPE, SHIFT_OF_ALIKE, SHIFT_OF_NAME = 1.5, 50.0, 2.0
DIMENSIONS, BREADTH = 96, 0.75
"""Of the vectors that tell alike mentions. A hundred checks can place only the broad directions,
so each is scaled by this power of its deviation."""
ALIKE_DECAY = 0.7
"""How quickly two mentions cease to be alike, as the cosine of their vectors falls."""
CUE_DEVIATIONS = (0.25, 1.0, 1.0, 0.15)
"""Of the weights on the belief, on being given, on being suspected, and on the posterior."""
CHECKS_FOR_NEW_TYPE = 3
"""A type that the data lacks spreads once this many checked names have it."""
