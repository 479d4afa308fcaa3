"""Tuning, adapters and the source probe, with tiny real models."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import succeeded
from in_process import cppt, jsonl, typed
from tiny_writers import make_writer, visits

from cppt_cli.bias.tuning_set import GENERATIVE
from cppt_cli.llm.chat import Reply
from cppt_cli.models.folder import read_card
from cppt_cli.neural.generative import open_extractor
from cppt_cli.neural.generative.language_model import LanguageModel, choose_device
from cppt_cli.neural.generative.objective import AnswerObjective
from cppt_cli.neural.generative.pairs import AnswerPair
from cppt_cli.neural.generative.pretrained import load_pretrained

QUICK = ("--device", "cpu", "--learning-rate", 1e-2)
TEXT = "dr bob saw rome 7"


def saved(path, records, reward=None):
    extra = {} if reward is None else {"cppt": {"reward": reward}}
    path.write_bytes(jsonl(*(record | extra for record in records)))
    return path


def names(folder, adapter):
    [document] = open_extractor(folder, adapter, "cpu").extract([TEXT]).documents
    return [(TEXT[start:end], kind) for start, end, kind in document.spans]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generative")
    for family in ("t5", "llama", "gpt2"):
        make_writer(folder / family, family)
    saved(folder / "news.jsonl", visits(120, titles=True), 0.4)
    saved(folder / "wiki.jsonl", visits(120, titles=False, seed=1), 0.8)
    return folder


@pytest.fixture(scope="module", params=["t5", "llama"])
def tuned(work, request):
    out, datasets = work / f"{request.param}.tuned", (work / "news.jsonl", work / "wiki.jsonl")
    options = ("--out", out, "--backbone", work / request.param, "--epochs", 8, *QUICK)
    lines = succeeded(cppt("bias", "tune", *options, *datasets)).records
    assert lines[-1]["held_out_loss"] < lines[0]["held_out_loss"]
    return out


def test_a_tuned_model_follows_each_convention_and_by_default_the_best_rewarded(tuned):
    assert names(tuned, "news") == [("dr bob", "PER"), ("rome", "LOC")]
    assert names(tuned, "wiki") == names(tuned, None) == [("bob", "PER"), ("rome", "LOC")]
    assert {file.name for file in tuned.iterdir()} == {
        "cppt.json",
        "model.safetensors",
        "tokenizer.json",
    }
    assert str(tuned.parent) not in (tuned / "cppt.json").read_text()


def test_an_adapter_changes_the_convention_and_reloads_in_a_new_process(tuned, work, tmp_path):
    model = shutil.copytree(tuned, tmp_path / "model")
    swapped = f"wiki={work / 'news.jsonl'}"
    succeeded(cppt("bias", "adapt", "--model", model, *QUICK, "--learning-rate", 3e-3, swapped))
    assert names(model, "wiki") == [("dr bob", "PER"), ("rome", "LOC")]
    assert names(model, None) == names(tuned, None)
    extract = (
        "extract",
        "--model",
        model,
        "--adapter",
        "wiki",
        "--device",
        "cpu",
        work / "wiki.jsonl",
    )
    if tuned.name.startswith("t5"):
        fresh = subprocess.run([sys.executable, "-m", "cppt_cli", *extract], capture_output=True)
        assert fresh.stdout == succeeded(cppt(*extract)).out != b""
    retune = cppt("bias", "tune", "--out", model, work / "news.jsonl")
    assert retune.code == 2 and "adapters" in retune.err


def test_any_text_is_extracted_to_its_end(tuned, monkeypatch):
    texts = ["", " ", "</s> <turn>", "ann saw oslo " * 100 + "rome"]
    extractor = open_extractor(tuned, None, "cpu")
    found = extractor.extract(texts[:3])
    assert [document.text for document in found.documents] == texts[:3]
    assert extractor.extract([]).documents == []

    def rome(model, questions, limits):
        assert max(map(len, questions)) < model.context
        return [Reply("location: rome")] * len(questions)

    monkeypatch.setattr(LanguageModel, "generate", rome)
    found = extractor.extract(texts[3:])
    assert found.documents[0].spans == ((1300, 1304, "LOC"),)
    assert found.malformed >= 1


def test_relations_are_learnt_by_an_adapter_on_an_untuned_backbone(work, tmp_path):
    data = saved(tmp_path / "trips.jsonl", visits(160, titles=False, triples=True))
    adapt = ("bias", "adapt", "--model", tmp_path / "model", "--task", "relations", *QUICK, data)
    assert "--backbone" in cppt(*adapt).err
    succeeded(cppt(*adapt, "--backbone", work / "t5", "--epochs", 10))
    [document] = open_extractor(tmp_path / "model", None, "cpu").extract([TEXT]).documents
    assert [triple[:3] for triple in document.triples] == [("bob", "visits", "rome")]
    assert "another model" in cppt(*adapt, "--backbone", work / "llama").err


def test_the_source_probe_finds_the_conventions(work):
    options = ("--backbone", work / "t5", "--epochs", 8, *QUICK)
    result = cppt("bias", "probe-source", *options, work / "news.jsonl", work / "wiki.jsonl")
    scores = {(line["dataset"], line["source"]): line["f1"] for line in succeeded(result).records}
    for name in ("news", "wiki"):
        assert min(scores[name, "true"], scores[name, "nickname"]) > 0.9
        assert scores[name, "fake"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("family", ["t5", "llama", "gpt2"])
def test_the_loss_is_the_library_s_own_weighed_by_reward(work, family):
    import torch

    model = load_pretrained(str(work / family), choose_device("cpu"), torch.float32, "").model
    model.network.eval()
    pairs = [([5, 6, 7, 8, 9], [10, 1]), ([9, 4], [11, 12, 13, 1])]
    own = []
    for asked, answer in pairs:
        ids, labels = (
            (asked, answer) if family == "t5" else (asked + answer, [-100] * len(asked) + answer)
        )
        own.append(model.network(torch.tensor([ids]), labels=torch.tensor([labels])).loss.item())
    batch = [AnswerPair(*pairs[0], 0.9, False), AnswerPair(*pairs[1], 0.1, True)]
    task = AnswerObjective(model, batch, GENERATIVE)
    expected = (0.9 * 2 * own[0] + 0.1 * 4 * own[1]) / (0.9 * 2 + 0.1 * 4)
    assert task.loss(batch, 0).item() == pytest.approx(expected, rel=1e-4)
    assert not {1, 3} & set(model.vocabulary.encode(["ann </s> <turn> bob"])[0])


@pytest.mark.parametrize("family", ["t5", "llama", "gpt2"])
def test_a_reply_is_the_same_alone_and_in_a_batch(work, family):
    import torch

    model = load_pretrained(str(work / family), choose_device("cpu"), torch.float32, "").model
    questions = [[4, 5, 6, *rest] for rest in ([7], [8, 9, 10, 11], [12, 13], [5] * 5000)]
    together = model.generate(questions, [6, 3, 6, 6])
    assert together[:3] == [
        model.generate([q], [n])[0] for q, n in zip(questions, [6, 3, 6], strict=False)
    ]
    assert [reply.failure is None for reply in together] == [True, True, True, False]


def test_an_interrupted_run_resumes_to_the_same_weights(work, tmp_path, monkeypatch):
    tune = (
        "bias",
        "tune",
        "--backbone",
        work / "gpt2",
        "--sample",
        40,
        *QUICK,
        work / "news.jsonl",
    )
    succeeded(cppt(*tune, "--out", tmp_path / "whole"))
    loss = AnswerObjective.loss
    with monkeypatch.context() as patch:
        patch.setattr("cppt_cli.neural.training.loop._CHECKPOINT_SECONDS", 0)
        patch.setattr(AnswerObjective, "loss", lambda *args: loss(*args) if args[2] < 5 else 1 / 0)
        assert cppt(*tune, "--out", tmp_path / "parts").code == 3
    assert "Resuming" in succeeded(cppt(*tune, "--out", tmp_path / "parts")).err
    whole, parts = (
        (tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "parts")
    )
    assert whole == parts
    assert {entry.name for entry in tmp_path.iterdir()} == {"whole", "parts"}


def test_what_cannot_be_learnt_is_refused(work, tmp_path, backbone):
    tune = ("bias", "tune", "--out", tmp_path / "model", "--backbone", work / "t5")
    unweighed = saved(tmp_path / "a.jsonl", visits(20, True))
    foreign = saved(tmp_path / "b.jsonl", [typed(f"東京{n}", "LOC") for n in range(20)], 1)
    for args, message in [
        ((unweighed,), "a.jsonl:1: the record has no reward"),
        ((saved(tmp_path / "c.jsonl", visits(20, True), 0),), "every reward"),
        ((unweighed, "--plain", "--sample", 3), "3 distinct texts"),
        ((unweighed, "--plain", "--task", "relations"), "no labelled relations"),
        ((unweighed, "--plain", "--backbone", backbone), "not a model that writes text"),
        ((foreign,), "cannot write"),
    ]:
        result = cppt(*tune, *args)
        assert result.code == 2 and message in result.err


def test_a_missing_package_is_named(work, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    result = cppt("bias", "adapt", "--model", work / "none", work / "news.jsonl")
    assert result.code == 2 and "peft" in result.err and "pip install" in result.err


@pytest.mark.parametrize("family", ["t5", "llama", "gpt2"])
def test_a_local_model_answers_in_place_of_an_endpoint(work, tmp_path, family):
    (tmp_path / "types.txt").write_text("PER\nLOC\n")
    options = ("--types", tmp_path / "types.txt", "--llm", work / family, "--max-tokens", 4)
    label = ("label", *options, "--cache", tmp_path / "replies", "--device", "cpu")
    stdin = jsonl(typed("ann"), typed("oslo </s>"))
    first, second = (succeeded(cppt(*label, stdin=stdin)) for _ in range(2))
    assert "2 requests (0 failed)" in first.err and "0 requests" in second.err
    assert first.out == second.out
    assert [json.loads(line)["mention_span"] for line in first.out.splitlines()] == [
        "ann",
        "oslo </s>",
    ]


def test_an_adapter_of_another_model_is_refused(tmp_path):
    model = shutil.copytree(Path(__file__).parents[1] / "format_1" / "generative", tmp_path / "m")
    card = read_card(model / "adapters" / "news")
    replace(card, details=card.details | {"base": "another"}).write(model / "adapters" / "news")
    result = cppt("extract", "--model", model, "--adapter", "news", "--lines", stdin=TEXT)
    assert result.code == 2 and "belongs to another model" in result.err
