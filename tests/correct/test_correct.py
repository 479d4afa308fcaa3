"""`score` and `correct` from end to end, with and without checked records."""

import json
from contextlib import contextmanager, nullcontext

import pytest
from conftest import make_records, succeeded, with_errors
from in_process import cppt, jsonl, typed

from cppt_cli import api
from cppt_cli.jobs.models import open_model


def errors(records, truth):
    return sum(set(a["y_str"]) != set(b["y_str"]) for a, b in zip(records, truth, strict=True))


def parsed(data):
    return [json.loads(line) for line in data.splitlines()]


def test_the_main_job(fit, noisy, clean):
    result = succeeded(cppt("correct", "--eps", 0.2, *fit, stdin=jsonl(*noisy)))
    assert errors(result.records, clean) <= errors(noisy, clean) / 4
    assert [record["id"] for record in result.records] == list(range(400))
    assert f"Changed {errors(result.records, noisy)} of 400 records" in result.err
    for before, after in zip(noisy, result.records, strict=True):
        added, removed = ({e["type"] for e in after["cppt"][k]} for k in ("added", "removed"))
        assert set(after["y_str"]) - added | removed == set(before["y_str"])
        assert "scores" not in after["cppt"]
    assert cppt("correct", *fit, "-q", stdin=result.out) == type(result)(0, result.out, "")


def test_clean_labels_are_left_alone(fit, clean):
    assert errors(succeeded(cppt("correct", *fit, stdin=jsonl(*clean))).records, clean) <= 1


@pytest.mark.parametrize("options", [("--eps", 0.01), ("--rule", "paper", "--eps", 0.05)])
def test_scored_input_gives_what_one_step_gives(model, noisy, scored, options):
    direct = succeeded(cppt("correct", "--model", model, *options, stdin=jsonl(*noisy)))
    assert cppt("correct", *options, stdin=scored).out == direct.out
    again = cppt("correct", "--keep-scores", "--rule", "paper", "--eps", 0, stdin=scored)
    assert "Left without a label" in again.err
    assert cppt("correct", *options, stdin=again.out).out == direct.out


def test_a_model_corrects_records_that_it_never_saw(model):
    clean = make_records(200, seed=3)
    result = cppt("correct", "--model", model, "--eps", 0.5, stdin=jsonl(*with_errors(clean)))
    assert errors(result.records, clean) <= 25 / 2


@pytest.mark.parametrize("change", [{"y_str": ["/ship"]}, {"mention_span": "x"}, {"cppt": 1}])
def test_stale_scores_are_never_used(monkeypatch, model, scored, change):
    """Every old score is for a ship. The fit that takes their place is the saved one."""
    refitted = nullcontext((open_model(model, "cpu"), 400))
    monkeypatch.setattr("cppt_cli.jobs.scores.fitted_on", lambda *_: refitted)
    records = parsed(scored)
    for record in records:
        for score in record["cppt"]["scores"].values():
            score["posterior"] = 0.0
        record["cppt"]["scores"]["/ship"] = {"p": 1, "n": 0, "belief": 1, "posterior": 1}
    assert cppt("correct", stdin=jsonl(*records)).records[0]["y_str"] == ["/ship"]
    records[8] |= change
    result = succeeded(cppt("correct", stdin=jsonl(*records)))
    assert "<stdin>:9" in result.err
    bare = [{key: record[key] for key in record if key != "cppt"} for record in records]
    assert result.out == cppt("correct", "--model", model, stdin=jsonl(*bare)).out


def test_options_of_a_fit_are_not_ignored_on_scored_input(tmp_path, scored):
    (types := tmp_path / "types.txt").write_text("/person\n")
    result = cppt("correct", "--types", types, stdin=scored)
    assert (result.code, "is not in --types" in result.err) == (2, True)


def test_the_output_survives_a_model_that_cannot_be_saved(monkeypatch, tmp_path, model, noisy):
    @contextmanager
    def fitted_on(*_):
        yield open_model(model, "cpu"), 400
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("cppt_cli.jobs.scores.fitted_on", fitted_on)
    file = tmp_path / "fixed.jsonl"
    result = cppt("correct", "--save-model", tmp_path / "m", "-o", file, stdin=jsonl(*noisy))
    assert (result.code, len(parsed(file.read_bytes()))) == (3, 400)


def test_decisions_stand_through_later_runs(tmp_path, model, scored, noisy):
    check = noisy[1] | {"y_str": ["/ship"]}
    (file := tmp_path / "checked.jsonl").write_bytes(jsonl(check))
    records = cppt("correct", "--trusted", file, stdin=scored).records
    records[2:] = cppt("correct", stdin=scored).records[2:]
    edited = next(
        at for at, record in enumerate(records) if at > 2 and "original" in record["cppt"]
    )
    records[edited]["y_str"] = noisy[edited]["y_str"]
    records[2]["y_str"] = ["/place"] if records[2]["y_str"] == ["/person"] else ["/person"]
    for _ in range(2):
        later = succeeded(cppt("correct", "--model", model, stdin=jsonl(*records))).records
        assert errors(later, records) == 0
        records = later
    assert records[1]["cppt"]["checked"] == ["/ship"]


def test_other_notes_and_label_ids(model, noisy):
    number = {"/person": 0, "/place": 1, "/place/city": 2}
    given = [r | {"y": [number[n] for n in r["y_str"]], "cppt": {"reward": 1}} for r in noisy]
    scored = cppt("score", "--model", model, stdin=jsonl(*given)).out
    for options in ((), ("--model", model)):
        fixed = cppt("correct", *options, stdin=scored).records
        assert all(record["cppt"]["reward"] == 1 for record in fixed)
        assert all(r["y"] == [number[n] for n in r["y_str"]] for r in fixed if "y" in r)
        assert all("y" in record for record in fixed) == (not options)
        assert cppt("undo", stdin=jsonl(*fixed)).records == given


def test_narrowing_and_verdicts_on_types(tmp_path, scored, noisy):
    def changes(*options):
        fixed = succeeded(cppt("correct", *options, stdin=scored)).out
        return cppt("diff", "--format", "jsonl", stdin=fixed).records

    def pattern(edit):
        return [[span["label"] for span in edit[side]] for side in ("before", "after")]

    edits = changes()
    least = sorted(edit["confidence"] for edit in edits)[len(edits) // 2]
    assert changes("--min-confidence", least) == [e for e in edits if e["confidence"] >= least]
    rejected = {"kind": "retype", "from": ["/place"], "to": ["/person"]}
    (file := tmp_path / "v").write_bytes(
        jsonl({"cppt": {"pattern": rejected, "verdict": "reject"}})
    )
    left = [edit for edit in edits if pattern(edit) != [["/place"], ["/person"]]]
    assert changes("--trusted", file) == left != edits


def test_predict_types_the_mentions_without_a_label(model):
    bare = typed("oslo rome", left="visit")
    del bare["y_str"]
    span = {"text": "said ann bob", "spans": [{"start": 5, "end": 12}]}
    kept = typed("ann bob", "/ship", left="said")
    result = succeeded(cppt("predict", "--model", model, stdin=jsonl(bare, span, kept)))
    assert result.records[0]["y_str"] == ["/place"]
    assert result.records[1]["spans"][0]["label"] == "/person"
    assert result.records[2] == kept
    [replaced] = cppt("predict", "--model", model, "--replace", stdin=jsonl(kept)).records
    assert (replaced["y_str"], replaced["cppt"]["replaced"]) == (["/person"], ["/ship"])
    assert "has none" in cppt("predict", "--model", model, stdin="said ann bob\n").err


def test_scoring_corrected_records_keeps_their_labels_and_their_past(model, scored):
    fixed = cppt("correct", stdin=scored)
    rescored = succeeded(cppt("score", "--model", model, stdin=fixed.out))
    assert errors(rescored.records, fixed.records) == 0
    assert cppt("correct", "--model", model, stdin=rescored.out).out == fixed.out


def test_unlabelled_mentions_unknown_types_and_bad_lines(model):
    records = [
        typed("ann bob", left="said"),
        typed("oslo", "/ship"),
        typed("ann", "/person", "/ship", left="said"),
    ]
    data = jsonl(*records) + b"{broken\n"
    assert cppt("correct", "--model", model, stdin=data).code == 2
    result = succeeded(cppt("correct", "--model", model, "--on-error", "keep", stdin=data))
    *lines, last = result.out.splitlines()
    assert [json.loads(line)["y_str"] for line in lines] == [
        ["/person"],
        ["/ship"],
        ["/person", "/ship"],
    ]
    assert last == b"{broken"
    assert "Kept 2 labels of types unknown to the model: /ship" in result.err


def test_too_little_input_passes_through(tmp_path, noisy, clean):
    result = succeeded(cppt("correct", stdin=jsonl(*noisy[:20])))
    assert (result.out, "too small" in result.err) == (jsonl(*noisy[:20]), True)
    (checked := tmp_path / "checked.jsonl").write_bytes(jsonl(clean[0]))
    result = succeeded(cppt("correct", "--trusted", checked, stdin=jsonl(*noisy[:20])))
    assert errors(result.records, [clean[0], *noisy[1:20]]) == 0


def test_empty_input_does_not_wipe_the_output(tmp_path):
    (file := tmp_path / "fixed.jsonl").write_text("kept")
    assert (cppt("correct", "-o", file).code, file.read_text()) == (2, "kept")


def test_tagged_sentences_keep_their_shape(model):
    record = {"tokens": ["said", "ann", "bob", "."], "ner_tags": ["O", "B-/place", "I-/place", "O"]}
    result = succeeded(cppt("correct", "--model", model, "--eps", 1, stdin=jsonl(record))).records[
        0
    ]
    assert result["ner_tags"] == ["O", "B-/person", "I-/person", "O"]
    assert result["cppt"]["spans"][0]["original"] == ["/place"]


@pytest.fixture
def rechecked(clean):
    """A reviewer for whom every city is a person: a convention that no judge could guess."""
    return [r | {"y_str": ["/person"]} if "/place/city" in r["y_str"] else r for r in clean]


def test_checked_records_come_out_as_checked_and_teach_the_rest(tmp_path, scored, noisy, rechecked):
    (file := tmp_path / "checked.jsonl").write_bytes(jsonl(*rechecked[:60]))
    result = succeeded(cppt("correct", "--trusted", file, "--eps", "auto", stdin=scored))
    assert errors(result.records[:60], rechecked[:60]) == 0
    assert errors(result.records, rechecked) < errors(noisy, rechecked) / 5
    assert all(line in result.err for line in ("--eps auto chose", "interval", "After correction"))
    taught = succeeded(cppt("score", "--trusted", file, stdin=scored)).out
    direct = cppt("correct", "--trusted", file, stdin=scored).out
    assert cppt("correct", stdin=taught).out == direct
    assert cppt("correct", "--trusted", file, stdin=taught).out == direct


def test_checked_records_outside_the_input_teach_through_a_model(tmp_path, model, clean, rechecked):
    (file := tmp_path / "checked.jsonl").write_bytes(jsonl(*rechecked[:150]))
    options = ("--model", model, "--trusted", file, "--eps", 1)
    result = succeeded(cppt("correct", *options, stdin=jsonl(*clean[150:])))
    assert "serve as examples" in result.err
    assert errors(result.records, rechecked[150:]) < errors(clean[150:], rechecked[150:]) / 2


def test_conflicting_checks_and_auto_without_checks_are_errors(tmp_path, scored):
    (file := tmp_path / "checked.jsonl").write_bytes(jsonl(typed("x", "a"), typed("x", "b")))
    assert "checked.jsonl:2" in cppt("correct", "--trusted", file, stdin=scored).err
    assert cppt("correct", "--eps", "auto", stdin=scored).code == 2


def test_the_python_api(tmp_path, backbone, noisy, clean, scored):
    settings = api.Settings(str(backbone), layers=1, epochs=8, learning_rate=3e-3, device="cpu")
    assert api.train(noisy, tmp_path / "m", settings=settings)[-1]["gamma"] == 0.1
    assert list(api.score(iter(noisy), model=tmp_path / "m")) == parsed(scored)
    assert api.export_onnx(tmp_path / "m", tmp_path / "o")["agreement"] >= 0.97
    summary = api.Summary()
    fixed = list(api.correct(noisy, model=tmp_path / "o", summary=summary))
    assert summary.changed == errors(fixed, noisy)
    assert api.evaluate(clean, fixed, before=noisy)["correction"]["net_fixed"] > 70
    assert api.evaluate(clean, model=tmp_path / "o")["macro_f1"] > 0.8
