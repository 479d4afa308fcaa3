"""What is written about a mention."""

import gc

import numpy as np

from cppt_cli import api
from cppt_cli.records.scores import rounded
from cppt_cli.scoring.notes import all_rounded


def test_a_window_is_rounded_like_single_numbers():
    chances = np.r_[10 ** np.random.default_rng(0).uniform(-12, 0, 20_000), 0, 0.01, 0.03125, 1]
    assert all_rounded(chances) == [rounded(chance) for chance in chances.tolist()]


def test_results_share_nothing_with_each_other_or_the_model(model, clean):
    city = next(record for record in clean if "/place/city" in record["y_str"])
    loaded = api.load(model)
    first, second = api.score([city, city], model=loaded)
    assert first == second
    first["cppt"]["fit"]["parents"]["/place/city"].clear()
    first["y_str"].clear()
    assert [second] == list(api.score([city], model=loaded)) != [first]


def test_the_callers_garbage_collector_is_left_as_it_was(model, clean):
    usual = gc.get_threshold()
    assert {gc.get_threshold() for _ in api.score(clean[:3], model=model)} == {usual}
