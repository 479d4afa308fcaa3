"""The prompt, the loss and the network."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from conftest import FAST, FILLER, make_backbone, succeeded
from in_process import cppt, jsonl, typed

from cppt_cli.jobs.models import open_model
from cppt_cli.jobs.recipe import fitted
from cppt_cli.judge.hierarchy import Hierarchy
from cppt_cli.judge.hints import hint_words
from cppt_cli.models.card import Card
from cppt_cli.models.settings import Settings
from cppt_cli.models.template import Template
from cppt_cli.neural.coprediction.loss import co_prediction_loss, gamma_at
from cppt_cli.neural.coprediction.model import CoPredictor
from cppt_cli.neural.coprediction.network import TorchNetwork
from cppt_cli.neural.coprediction.tune import tune
from cppt_cli.neural.coprediction.untuned import untuned
from cppt_cli.neural.coprediction.views import read_views
from cppt_cli.neural.export.cpu_graph import tune_for_cpu
from cppt_cli.neural.training.backbone import load_backbone
from cppt_cli.records.mention import Mention
from cppt_cli.records.scores import delta
from cppt_cli.records.stream import parse_records
from cppt_cli.scoring.batching import Outputs, stack
from cppt_cli.scoring.model import Model
from cppt_cli.scoring.predictions import predicted_types
from cppt_cli.scoring.prompt import FIRST_SOFT, MENTION, NMASK, PMASK, PromptEncoder
from cppt_cli.scoring.runtime import OnnxNetwork
from cppt_cli.terminal import Reporter


def mention(left, name, right=""):
    return Mention(f"{left} {name} {right}", len(left) + 1, len(left) + 1 + len(name), ())


def mentions_of(records):
    return [record.mentions[0] for record in parse_records(records)]


@pytest.fixture(scope="module")
def encoder(backbone):
    return load_backbone(str(backbone), Template(context=12, masks=2))[1]


def test_the_prompt_is_equation_1(encoder):
    ids, roles = encoder.encode([mention("we saw", "oslo", ".")])[0]
    words = "we saw oslo . ? ? oslo belongs to ? rather than ? ."
    plain = (roles < FIRST_SOFT)[1:-1]
    assert ids[1:-1][plain].tolist() == encoder.tokenize([words.replace("? ", "")])[0]
    assert roles[roles > 0].tolist() == [MENTION, 2, 3, PMASK, NMASK]
    assert [word == "?" for word in words.split()] == (~plain).tolist()


@pytest.mark.parametrize("name", ["[MASK]", "", "\u200b", "oslo " * 500])
def test_odd_and_long_text_leaves_the_prompt_whole(encoder, name):
    ids, roles = encoder.encode([mention("[MASK] old " * 900, name, "[SEP] so " * 900)])[0]
    assert len(ids) <= encoder.template.max_length
    assert roles[ids == encoder.template.mask].tolist() == [PMASK, NMASK]
    assert (roles == MENTION).any()


@pytest.mark.parametrize(
    ("left", "right", "kept"), [(9, 9, (3, 3)), (1, 9, (1, 5)), (9, 0, (6, 0)), (2, 1, (2, 1))]
)
def test_the_sides_share_a_budget_of_tokens(encoder, left, right, kept):
    limited = PromptEncoder(encoder.tokenizer_json, replace(encoder.template, budget=6))
    [whole], [cut] = (
        each.pieces([mention("we " * (left - 1) + "saw", "oslo", " ".join(FILLER[:right]))])
        for each in (encoder, limited)
    )
    assert cut == (whole.left[-kept[0] :], whole.mention, whole.right[: kept[1]])


@pytest.mark.parametrize(("negated", "sign"), [(False, 1), (True, -1)])
def test_both_masks_read_one_verbalizer(backbone, encoder, negated, sign):
    base, _ = load_backbone(str(backbone), encoder.template)
    model = CoPredictor(base, 2, replace(encoder.template, negated=negated), frozen=0)
    model.initialise(encoder, ["person", "place"])
    ids, roles = map(torch.from_numpy, stack(encoder.encode([mention("we saw", "oslo")]), [0]))
    swapped = torch.where(roles >= PMASK, PMASK + NMASK - roles, roles)
    assert torch.allclose(model(ids, roles)[0][:, 1], sign * model(ids, swapped)[0][:, 0])


def test_a_fit_learns_masks_that_differ_and_a_threshold(model, scored):
    card = Card.read(model)
    assert not card.template.negated
    assert 0.3 < card.details["threshold"] < 0.5
    notes = (json.loads(line)["cppt"] for line in scored.splitlines())
    scores = [score for note in notes for score in note["scores"].values()]
    assert 0.03 < np.mean([delta(score) > 0.1 for score in scores]) < 0.5


def test_a_prediction_takes_the_mean_of_the_masks():
    chances = torch.tensor([[[0.9, 0.6, 0.2], [0.1, 0.8, 0.5]], [[0.1, 0.2, 0.1], [0.7, 0.9, 0.9]]])
    logits = chances.logit().numpy()
    assert predicted_types(logits, "abc") == [["a"], ["a"]]
    assert predicted_types(logits, "abc", 0.38) == [["a", "b"], ["a"]]


@pytest.mark.parametrize("single", [False, True])
def test_the_judge_has_a_third_of_the_vote_and_a_subtype_brings_its_parent(single):
    types = ["/a", "/a/x", "/b"]

    def judge(mentions, features):
        return SimpleNamespace(posteriors=SimpleNamespace(belief=np.array([[0.0, 0.9, 0.3]])))

    judge.hierarchy = Hierarchy(types, {} if single else {"/a/x": ["/a"]}, single)
    card = Card(types=["/unused", *types], details={"threshold": 0.4})
    chances = torch.tensor([[[0.9, 0.1, 0.2, 0.8], [0.1, 0.9, 0.8, 0.4]]])
    [found] = Model(card, None, None, judge).predictions([], Outputs(chances.logit().numpy(), None))
    others = {} if single else {"/a": 1.3 / 3, "/a/x": 1.3 / 3}
    assert found == pytest.approx({"/b": 1.7 / 3} | others)


def test_a_prediction_reads_words_that_a_score_leaves_out(model):
    opened, near = open_model(model, "cpu"), " ".join(["the"] * 11)
    pair = [typed("oslo", "/place", left=f"{far} {near}") for far in ("mayor", "smiled")]
    records = list(parse_records(pair))
    first, second = opened.outputs([record.mentions[0] for record in records]).logits
    assert np.array_equal(first, second)
    first, second = (found for _, found in opened.predict(records))
    assert first != second


def test_predict_gives_the_types_that_eval_scores(model, noisy):
    predicted = succeeded(cppt("predict", "--model", model, "--replace", stdin=jsonl(*noisy)))
    [line] = succeeded(cppt("eval", "--model", model, stdin=jsonl(*predicted.records))).records
    assert line["strict_accuracy"] == 1


def test_a_fit_runs_only_the_mentions_that_it_has_not_seen(backbone, clean, monkeypatch):
    settings = Settings(str(backbone), epochs=1, layers=1, device="cpu")
    mentions, ran, run = mentions_of(clean[:90]), [], TorchNetwork._run
    with fitted(mentions[::2] + mentions[:40], settings, Reporter(quiet=True)) as model:
        expected = model.network.network(model.encoder.encode(mentions)).logits
        monkeypatch.setattr(TorchNetwork, "_run", lambda *args: ran.extend(args[3]) or run(*args))
        assert np.allclose(model.outputs(mentions).logits, expected, atol=0.05)
    assert len(ran) == len(mentions[41::2])


def test_the_loss_discounts_only_divergent_labels():
    # The first type is consistent; on the second, both masks say yes.
    logits, targets = torch.tensor([[[2.0, 1.0], [-2.0, 1.0]]]), torch.tensor([[1.0, 0.0]])
    consistent = 2 * math.log(1 + math.exp(-2))
    divergent = math.log(1 + math.exp(1)) + math.log(1 + math.exp(-1))
    loss = co_prediction_loss(logits, targets, gamma=0.1)
    assert loss.item() == pytest.approx(consistent + 0.1 * divergent)
    unsettled = logits[:, :, 1:], targets[:, 1:]
    assert co_prediction_loss(*unsettled, gamma=0.1).item() == pytest.approx(divergent)
    assert [gamma_at(p, 0.2) for p in (0, 0.5, 1, 3)] == pytest.approx([1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(("layers", "name"), [(1, "prompt_offsets"), (0, "prompt_embeddings")])
def test_soft_tokens_and_each_mask_learn_separately(backbone, clean, layers, name):
    settings = Settings(str(backbone), layers=layers, epochs=1, device="cpu")
    with untuned(mentions_of(clean[:60]), settings, Reporter(quiet=True)) as fit:
        before = getattr(fit.network.model, name).detach().clone()
        after = getattr(tune(fit, Reporter(quiet=True)).network.model, name)
        with pytest.raises(AssertionError, match="no longer be read"):
            read_views(fit, [0])
    assert (after != before).any(1).all()
    assert torch.equal(before[2], before[3])
    assert not torch.equal(after[2], after[3])


def test_the_verbalizer_starts_from_the_types_words(backbone, clean):
    types = {"/person": None, "/place": "old city", "/place/city": None, "PER": None}
    with untuned(mentions_of(clean), Settings(str(backbone), types), Reporter(quiet=True)) as fit:
        model, ids = fit.network.model, fit.encoder.tokenize(["person", "old city"])
        expected = [model.decoder.weight[each].mean(0) for each in (*ids, ids[0])]
        assert torch.allclose(model.verbalizer[[0, 1, 3]].cpu(), torch.stack(expected).cpu())


def test_hint_words_come_from_the_name_or_the_user():
    assert {"team", "companies"} <= hint_words("ORG", None)
    assert hint_words("/location/body_of_water", None) == {"body", "bodies", "Body", "Bodies"}
    assert {"gene", "proteins"} <= hint_words("GGP", "gene, human protein")


@pytest.mark.parametrize("family", ["distilbert", "roberta", "xlm-roberta", "modernbert", "albert"])
def test_other_backbones_train_and_export(tmp_path, clean, family):
    backbone, model, fast = make_backbone(tmp_path / "b", family), tmp_path / "m", tmp_path / "o"
    succeeded(cppt("train", "--out", model, "--backbone", backbone, *FAST, stdin=jsonl(*clean)))
    figures = succeeded(cppt("export-onnx", "--model", model, "--out", fast, "--precision", "fp32"))
    assert figures.records[0]["max_gap"] < 1e-3
    assert cppt("eval", "--model", fast, stdin=jsonl(*clean)).records[0]["macro_f1"] > 0.7
    opened, mentions = open_model(fast, "cpu"), mentions_of(clean)
    before = opened.outputs(mentions).logits
    tune_for_cpu(graph := onnx.load(fast / "model.onnx"))
    onnx.save(graph, tmp_path / "tuned.onnx")
    opened.network = OnnxNetwork(tmp_path / "tuned.onnx", "fp32", "cpu")
    assert np.abs(opened.outputs(mentions).logits - before).max() < 1e-3


def test_cached_states_give_the_scores_of_the_whole_network(tmp_path, fit, model, noisy, scored):
    one_step = succeeded(cppt("score", *fit, stdin=jsonl(*noisy))).records
    logits = open_model(model, "cpu").outputs(mentions_of(noisy)).logits
    cached = [record["cppt"]["scores"]["/person"]["p"] for record in one_step]
    assert np.abs(cached - 1 / (1 + np.exp(-logits[:, 0, 0]))).max() < 0.05
