"""`cppt train` and model folders."""

import json
import shutil

import pytest
from conftest import succeeded
from in_process import cppt, jsonl, typed

from cppt_cli.cli import train
from cppt_cli.models.settings import Settings
from cppt_cli.neural.training import cache
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.loop import Loop, Schedule
from cppt_cli.terminal import Reporter


def content(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_training_learns_and_reports_each_evaluation(tmp_path, fit, clean):
    (dev := tmp_path / "dev.jsonl").write_bytes(jsonl(*clean[300:]))
    result = cppt("train", "--out", tmp_path / "m", "--dev", dev, *fit, stdin=jsonl(*clean[:300]))
    lines = succeeded(result).records
    assert lines[0]["divergent"] > lines[-1]["divergent"]
    assert lines[-1]["gamma"] == 0.1
    best = [line for line in lines if line["kept"]][-1]["macro_f1"]
    measured = cppt("eval", "--model", tmp_path / "m", dev).records[0]["macro_f1"]
    assert measured == pytest.approx(best, abs=0.02)
    assert measured > 0.8
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["dev.jsonl", "m"]


def test_the_loop_returns_to_the_peak_even_if_the_disk_is_full(tmp_path, monkeypatch, capsys):
    import torch

    def full(tensors, file):
        file.touch()
        raise RuntimeError("Error while serializing: No space left on device (os error 28)")

    monkeypatch.setattr("cppt_cli.neural.training.loop.save_file", full)
    monkeypatch.setattr("cppt_cli.neural.training.loop._CHECKPOINT_SECONDS", 0)
    weight, seen = torch.nn.Parameter(torch.zeros(1)), []

    class Objective:
        def batches(self, epoch):
            return [None]

        def loss(self, batch, step):
            return -weight.sum()

        def evaluate(self, step):
            seen.append(weight.item())
            return [0.1, 0.5, 0.3, 0.2][step - 1], 0.01, {}

    loop = Loop(
        [{"params": [weight], "lr": 1}],
        Schedule(9, 0, 1, 0),
        Device.choose("cpu"),
        tmp_path / "step",
    )
    loop.run(Objective(), Reporter(), lambda line: None)
    assert capsys.readouterr().err.count("cannot resume") == 1 and not any(tmp_path.iterdir())
    assert len(seen) == 4
    assert weight.item() == seen[1]


def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path, fit, noisy, model, monkeypatch):
    out = tmp_path / "m"
    succeeded(cppt("train", "--out", out, *fit, "--seed", 5, stdin=jsonl(*noisy)))
    earlier = content(out)

    def interrupt(line):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("cppt_cli.neural.training.loop._CHECKPOINT_SECONDS", 0)
        patch.setattr(train, "write_line", interrupt)
        assert cppt("train", "--out", out, *fit, stdin=jsonl(*noisy)).code == 130
    assert content(out) == earlier
    assert (
        "Resuming at step" in succeeded(cppt("train", "--out", out, *fit, stdin=jsonl(*noisy))).err
    )
    assert content(out) == content(model) != earlier


def test_states_on_disk_or_not_kept_at_all_teach_the_same(fit, noisy, monkeypatch):
    def labels():
        return [r["y_str"] for r in succeeded(cppt("correct", *fit, stdin=jsonl(*noisy))).records]

    in_memory = labels()
    monkeypatch.setattr(cache, "_IN_MEMORY_BYTES", 1)
    assert labels() == in_memory
    monkeypatch.setattr(cache.Cache, "has_room", lambda *_: False)
    assert sum(a != b for a, b in zip(labels(), in_memory, strict=True)) <= 4


def test_a_folder_holds_no_text_and_no_path(model, onnx_model, backbone):
    assert set(content(model)) == {
        "cppt.json",
        "tokenizer.json",
        "model.safetensors",
        "judge.safetensors",
    }
    for name, data in (*content(model).items(), *content(onnx_model).items()):
        assert str(backbone.parent).encode() not in data
        assert b"site-packages" not in data
        assert name == "tokenizer.json" or b"downtown" not in data


def test_other_files_are_never_replaced(tmp_path, fit, noisy):
    (tmp_path / "notes.txt").write_text("mine")
    result = cppt("train", "--out", tmp_path, *fit, stdin=jsonl(*noisy))
    assert (result.code, content(tmp_path)) == (2, {"notes.txt": b"mine"})


@pytest.mark.parametrize(
    ("file", "data", "message"),
    [
        ("cppt.json", b'{"format": 99}', "Upgrade cppt"),
        ("cppt.json", b"{", "damaged"),
        ("model.safetensors", b"x", "damaged"),
        ("judge.safetensors", b"", "damaged"),
    ],
)
def test_a_bad_folder_is_named(tmp_path, model, file, data, message):
    (shutil.copytree(model, tmp_path / "m") / file).write_bytes(data)
    result = cppt("score", "--model", tmp_path / "m", stdin=jsonl(typed("oslo")))
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_the_baseline_has_one_mask_and_serves_eval_only(tmp_path, fit, clean):
    succeeded(cppt("train", "--out", tmp_path / "m", "--single-mask", *fit, stdin=jsonl(*clean)))
    assert json.loads((tmp_path / "m" / "cppt.json").read_text())["template"]["masks"] == 1
    assert cppt("eval", "--model", tmp_path / "m", stdin=jsonl(*clean)).records[0]["macro_f1"] > 0.8
    assert "one-mask" in cppt("correct", "--model", tmp_path / "m", stdin=jsonl(*clean)).err


def test_presets_are_table_6_and_yield_to_options():
    settings = Settings.of("ultrafine", batch_size=4, gamma=None)
    assert (settings.learning_rate, settings.gamma, settings.eps) == (2e-5, 0.005, 0.8)
    assert (settings.batch_size, settings.dropout, settings.clip) == (4, 0.2, 0.1)
    assert (Settings.of("wiki").eps, Settings.of("ontonotes").eps) == (0.05, 0.2)
    assert settings.context == 16


def test_bad_input_stops_before_the_backbone_loads(tmp_path, clean):
    (types := tmp_path / "types.txt").write_text("/person\n/place\n/place/city\n")
    train = ("train", "--out", tmp_path / "m", "--backbone", tmp_path, "--types", types)
    result = cppt(*train, stdin=jsonl(*clean[:40], typed("ann", "/persn")))
    assert result.code == 2
    assert result.err.startswith('<stdin>:41: type "/persn"')
    assert 'Did you mean "/person"?' in result.err
    result = cppt(*train, stdin=jsonl(*clean))
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "cannot load the backbone" in result.err
    assert [entry.name for entry in tmp_path.iterdir()] == ["types.txt"]
