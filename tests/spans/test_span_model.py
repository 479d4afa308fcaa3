import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from conftest import CUES, FILLER, make_backbone, succeeded
from in_process import cppt, jsonl
from scored_sentences import in_shape, spans_in

from cppt_cli.errors import ExportRefused
from cppt_cli.jobs import span_exports, span_fit
from cppt_cli.jobs.sentence_scores import Sentences
from cppt_cli.neural.tagger import student as distilling
from cppt_cli.neural.tagger.shortcut import Shortcut
from cppt_cli.records.stream import parse_records
from cppt_cli.spans import constants

PEOPLE, PLACES = (CUES[name][1].split() for name in ("/person", "/place"))


def sentences(count, seed=0, types=("PER", "LOC")):
    """Tokens and spans. Names have two words, so that there are many, and each comes back."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        tokens, spans = [], []
        for words, name in zip((PEOPLE, PLACES), types, strict=True):
            tokens += chance.choices(FILLER, k=chance.randint(1, 3))
            spans.append((len(tokens), len(tokens) + 2, name))
            tokens += chance.choices(words, k=2)
        rows.append(([*tokens, "."], spans))
    return rows


def records(rows, shape="bio"):
    return [in_shape(shape, *row) for row in rows]


def errors(found, right):
    return sum(len({*spans_in(a)} ^ {*spans_in(b)}) for a, b in zip(found, right, strict=True))


def with_omissions(rows):
    return records((tokens, spans[at % 3 == 0 :]) for at, (tokens, spans) in enumerate(rows))


ROWS = sentences(400)
CLEAN = records(ROWS)
NOISY = with_omissions(ROWS)


@pytest.fixture(scope="module")
def options(backbone):
    return "--backbone", backbone, "--device", "cpu"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, options):
    folder = tmp_path_factory.mktemp("spans") / "model"
    result = cppt("correct", *options, "--save-model", folder, stdin=jsonl(*NOISY))
    return folder, succeeded(result)


def correct(folder, given, *options):
    return succeeded(cppt("correct", "--model", folder, *options, stdin=jsonl(*given)))


def test_spans_that_the_file_marks_elsewhere_are_added(first_run):
    _, result = first_run
    assert "left out in others" in result.err
    assert errors(result.records, CLEAN) < errors(NOISY, CLEAN) * 0.7


def test_a_consistent_file_gets_no_edit_until_checks_show_its_fault(tmp_path, options):
    given = records((tokens, spans[:1]) for tokens, spans in ROWS)
    folder = tmp_path / "model"
    unaided = succeeded(cppt("correct", *options, "--save-model", folder, stdin=jsonl(*given)))
    assert errors(unaided.records, given) == 0
    (tmp_path / "checked").write_bytes(jsonl(*CLEAN[:60]))
    taught = correct(folder, given, "--trusted", tmp_path / "checked").records
    assert errors(taught[:60], CLEAN[:60]) == 0
    assert errors(taught[60:], CLEAN[60:]) < errors(given[60:], CLEAN[60:]) / 3


def test_checks_that_find_no_fault_stop_the_unaided_edits(tmp_path, first_run):
    (tmp_path / "checked").write_bytes(jsonl(*NOISY[:120]))
    result = correct(first_run[0], NOISY, "--trusted", tmp_path / "checked")
    assert errors(result.records, NOISY) == 0


def test_a_result_is_the_same_alone_and_in_a_stream(first_run):
    folder, result = first_run
    assert correct(folder, NOISY).out == result.out
    new = records(sentences(9, seed=1))
    together = cppt("score", "--model", folder, stdin=jsonl(*NOISY[:5], *new)).records
    for at, record in [(0, NOISY[0]), (5, new[0]), (13, new[8])]:
        assert cppt("score", "--model", folder, stdin=jsonl(record)).records == [together[at]]


def test_a_sentence_labelled_anew_is_left_alone(first_run):
    anew = records((tokens, spans[1:]) for tokens, spans in ROWS[1::3])
    found = correct(first_run[0], anew).records
    assert errors(found, anew) == 0 and any(r.get("cppt", {}).get("suspected") for r in found)


def test_sentences_of_another_scheme_are_not_filled_with_spans(first_run):
    def edits(name):
        rows = sentences(40, seed=9, types=(name, "LOC"))
        given = records((tokens, spans[:1]) for tokens, spans in rows)
        return errors(correct(first_run[0], given).records, given)

    assert edits("PER") > 0 == edits("GENE")


def test_rejected_nested_and_unknown_spans_bar_edits(first_run):
    edited = [row for row, r in zip(ROWS, first_run[1].records, strict=True) if "cppt" in r]
    rows = [([*tokens, "so"], spans) for tokens, spans in edited[:20]]
    given = records(((tokens, spans[1:]) for tokens, spans in rows), "objects")

    def proposed(given):
        found = cppt("score", "--model", first_run[0], stdin=jsonl(*given)).records
        return [
            (s["start"], s["label"])
            for r in found
            for e in r["cppt"]["proposed"]
            for s in e["after"]
        ]

    assert [label for _, label in proposed(given)].count("PER") > 10
    rejected = records(rows, "objects")
    for record in rejected:
        record["spans"][0]["answer"] = "reject"
    assert "PER" not in dict(proposed(rejected)).values()
    for extra in (lambda a, b: [(a, b, "LOC"), (a, a + 1, "LOC")], lambda a, b: [(a, b, "NEW")]):
        changed = [(tokens, [*extra(*spans[0][:2]), spans[1]]) for tokens, spans in rows]
        assert "PER" not in dict(proposed(records(changed, "objects"))).values()


def test_a_long_document_is_marked_to_its_end(first_run):
    tokens, spans = [], []
    for words, own in sentences(60, seed=2):
        spans += [(first + len(tokens), past + len(tokens), name) for first, past, name in own]
        tokens += words
    right = spans_in(in_shape("bio", tokens, spans))
    texts = jsonl({"tokens": tokens}, {"text": ""})
    document, empty = succeeded(cppt("predict", "--model", first_run[0], stdin=texts)).records
    assert len({*spans_in(document)} & {*right[-60:]}) > 30 and not empty.get("spans")


def test_the_folder_holds_no_text_and_scores_without_torch(first_run):
    folder = first_run[0]
    for name in ("cppt.json", "heads.safetensors", "vectors.safetensors"):
        assert " ".join(ROWS[0][0][:4]).encode() not in (folder / name).read_bytes()
    exported = folder.with_name("int8")
    new = jsonl(*records(sentences(60, seed=3)))
    (folder.parent / "new").write_bytes(new)
    export = ("export-onnx", "--model", folder, "--out", exported, "--calibrate")
    assert json.loads(succeeded(cppt(*export, folder.parent / "new")).out)["agreement"] >= 0.97
    script = (
        "import sys; from cppt_cli.cli.main import run; code = run(sys.argv[1:]); "
        "sys.exit(code or 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "score", "--model", exported]
    done = subprocess.run(command, input=new, capture_output=True, check=True)
    in_torch = cppt("score", "--model", folder, stdin=new).records
    for line, record in zip(done.stdout.splitlines(), in_torch, strict=True):
        wanted = pytest.approx(record["cppt"]["suspicion"], abs=0.15)
        assert json.loads(line)["cppt"]["suspicion"] == wanted


def test_one_checked_document_teaches_others_of_a_single_type(tmp_path, options):
    rows, documents = sentences(450, types=("X", "X")), []
    for start in range(0, 450, 150):
        tokens, spans = [], []
        for words, own in rows[start : start + 150]:
            spans += [(first + len(tokens), past + len(tokens), name) for first, past, name in own]
            tokens += words
        documents.append((tokens, spans))
    right = records(documents, "objects")
    given = records(((tokens, spans[1::2]) for tokens, spans in documents), "objects")
    (tmp_path / "checked").write_bytes(jsonl(right[0]))
    result = cppt("correct", *options, "--trusted", tmp_path / "checked", stdin=jsonl(*given))
    assert errors(succeeded(result).records[1:], right[1:]) < errors(given[1:], right[1:]) / 3


def test_an_int8_export_guesses_the_top_layer_unless_that_changes_its_spans(tmp_path, monkeypatch):
    from transformers import AutoConfig, AutoModelForMaskedLM

    monkeypatch.setattr(span_exports, "_COMPARED_WORDS", 600)
    monkeypatch.setattr("cppt_cli.neural.tagger.export._FEWEST_FOR_SHORTCUT", 300)
    deep = make_backbone(tmp_path / "deep")
    config = AutoConfig.from_pretrained(deep, num_hidden_layers=4, initializer_range=0.02)
    AutoModelForMaskedLM.from_config(config).save_pretrained(deep)
    (tmp_path / "given").write_bytes(jsonl(*records(sentences(150))))
    succeeded(cppt("train", tmp_path / "given", "--backbone", deep, "--out", tmp_path / "model"))

    def layers():
        options = "--out", tmp_path / "int8", "--calibrate", tmp_path / "given"
        result = succeeded(cppt("export-onnx", "--model", tmp_path / "model", *options))
        return result.records[0]["layers"]

    assert layers() == 2
    monkeypatch.setattr(Shortcut, "forward", lambda self, ids: -self.parts(ids)[0])
    assert layers() == 3


@pytest.fixture
def student(tmp_path, monkeypatch):
    monkeypatch.setattr(distilling, "_LAYERS", 1)
    monkeypatch.setattr(distilling, "_OUTPUT_RATE", 2e-2)
    monkeypatch.setattr(distilling, "_TOKEN_RATE", 2e-2)
    monkeypatch.setattr(distilling, "_RATE", 5e-3)
    return "--distill", "--student", make_backbone(tmp_path / "student", "distilbert")


def test_a_large_file_is_corrected_by_a_student_that_checks_can_teach(
    tmp_path, options, student, monkeypatch
):
    def refused_alone(teacher, student, given, compare=span_exports.compare):
        figures = compare(teacher, student, given)
        if not student.teacher:
            raise ExportRefused("it differs.", remedy="")
        return figures

    monkeypatch.setattr(span_exports, "compare", refused_alone)
    rows, folder = sentences(700, seed=4), tmp_path / "small"
    given, right = with_omissions(rows), records(rows)
    fit = *options, *student, "--sample", 600, "--save-model", folder
    result = succeeded(cppt("correct", *fit, stdin=jsonl(*given)))
    assert "Scoring with the student (with its teacher on close calls" in result.err
    assert errors(result.records, right) < errors(given, right) * 0.7
    assert correct(folder, given[-1:]).records == result.records[-1:]
    renamed = records(sentences(200, seed=4, types=("PER", "GPE")))
    (tmp_path / "checked").write_bytes(jsonl(*renamed[:60]))
    taught = correct(folder, given[:200], "--trusted", tmp_path / "checked").records
    assert errors(taught[60:], renamed[60:]) < errors(right[60:200], renamed[60:]) / 3

    both = span_fit.open_model(folder, "cpu")
    new = list(Sentences(parse_records(with_omissions(sentences(90, seed=5)))))
    alone, teachers = (
        replace(both, reader=reader, teacher=None).assess(new)
        for reader in (both.reader, both.teacher)
    )
    monkeypatch.setattr(constants, "CLOSE_CALL", (-0.1, 0.4))
    close = [any(edit.confidence >= 0.5 for edit in found.edits) for found in alone]
    assert 0 < sum(close) < len(new) and alone != teachers
    wanted = [(alone, teachers)[asks][at].suspicion for at, asks in enumerate(close)]
    assert [found.suspicion for found in both.assess(new)] == pytest.approx(wanted, abs=1e-9)


def test_a_student_that_learns_too_little_is_refused(tmp_path, first_run, student, monkeypatch):
    def export(given):
        options = "--model", first_run[0], "--out", tmp_path / "small", *student
        return cppt("export-onnx", *options, "--precision", "fp32", stdin=jsonl(*given))

    assert "2,000 words and 2 texts are needed" in export(NOISY[:9]).err
    monkeypatch.setattr(distilling.Loop, "run", lambda *_: None)
    refused = export({"tokens": tokens} for tokens, _ in ROWS)
    assert (refused.code, "student was refused" in refused.err) == (3, True)
    assert not (tmp_path / "small").exists()


def test_a_model_with_the_teachers_spans_and_other_edits_is_refused(first_run):
    teacher = span_fit.open_model(first_run[0], "cpu")
    given = list(Sentences(parse_records(NOISY)))
    assert span_exports.compare(teacher, teacher, given)["differing_edits"] == 0
    with pytest.raises(ExportRefused, match=r"differs from its teacher in (\d+) of \1 edits"):
        span_exports.compare(teacher, replace(teacher, backed=False), given)
