"""`cppt check` on spans: faults that need no model, and the noise."""

import tracemalloc

import pytest
from in_process import cppt, jsonl, typed
from scored_sentences import marked, saved, scored


def findings(*records):
    report = cppt("check", "--format", "jsonl", stdin=jsonl(*records)).records
    return [(finding["rule"], finding["line"]) for finding in report]


@pytest.mark.parametrize("change", [{"ner_tags": ["O", "B-PER"]}, {"cppt": {}}])
def test_stale_scores_late_in_a_file_are_never_used(change):
    record = {"tokens": ["Ann", "left"], "ner_tags": ["B-PER", "O"]}
    records = jsonl(*[scored(record, record)] * 1500, scored(record, record) | change)
    for command in (("check", "--max-noise", 0.9), ("review",)):
        result = cppt(*command, stdin=records)
        assert (result.code, result.out) == (2, b"")
        assert "<stdin>:1501" in result.err


def spanned(text, *spans):
    return {"text": text, "label": [list(span) for span in spans]}


def bracketed(text):
    start, end = text.index("<"), text.index(">") - 1
    return spanned(text.replace("<", "").replace(">", ""), (start, end, "X"))


@pytest.mark.parametrize(
    ("rule", "texts"),
    [
        ("mid-word", ["to <Lim>a", "Z<ürich> is", "in <19>84", "<Кры>м"]),
        (
            "edge-punctuation",
            ["<Lima,> Peru", "<(Lima> )", 'in <Lima"> .', "<Lima.> It", "<北京、>"],
        ),
        (
            None,
            ["<Lima>'s", "#Visit<Lima>", "<5>kg", "<北>京", "<서울>에", "<U.S.> Army", "<Yahoo!>"],
        ),
        (None, ["<Acme Corp.> It", "<Lima (Peru)>", '<"Lima">', "<.NET>", "<Apollo 11>"]),
    ],
)
def test_edges(rule, texts):
    assert [findings(bracketed(text)) for text in texts] == [[(rule, 1)] * bool(rule)] * len(texts)


def test_overlaps_are_judged_by_whether_the_data_nests():
    text, fault = "Bank of Ulm AG", [("overlapping-spans", 1)]
    nested = spanned(text, (0, 11, "ORG"), (8, 11, "LOC"))
    alike = spanned(text, (0, 11, "ORG"), (0, 14, "ORG"))
    assert findings(spanned(text, (0, 4, "ORG"), (0, 4, "ORG"))) == fault
    assert findings(spanned(text, (0, 11, "ORG"), (8, 14, "LOC")), *[nested] * 9)[:1] == fault
    assert findings(alike) == fault
    assert findings(nested) == findings(*[alike] * 5) == []
    assert findings(nested, *(marked(f"[w{n}]X") for n in range(200))) == fault


@pytest.mark.parametrize("shape", ["bio", "objects"])
def test_a_name_that_is_mostly_marked(shape):
    def lines(*texts):
        return [line for _, line in findings(*(marked(text, shape) for text in texts))]

    twice = ["[La Paz]LOC is high", "to [La Paz]LOC"]
    assert lines(*twice, "from La Paz", "La Pazes", "[La Paz Zoo]ORG") == [3]
    assert lines(*twice, "La Paz a", "La Paz b", "La Paz c") == []
    assert lines("[May]PER sang", "[May]PER left", "in May") == []
    assert lines(*(f"[北 京]LOC {n}" for n in range(4)), "去 北 京 了") == [5]


def test_memory_follows_the_size_of_a_record():
    count = 3000
    nested = spanned("word " * count, *((0, 5 * n + 4, "X") for n in range(count)))
    labels = typed("Ada", *(f"/t{n}{tail}" for n in range(count) for tail in ("", "/sub")))
    tracemalloc.start()
    assert cppt("check", stdin=jsonl(nested, labels)).code == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * count * count / 4


def sentences(count, wrong_every):
    """Pairs of given and right records. A wrong one lacks one of its two spans."""
    for n in range(count):
        right = f"[a{n}]PER met [b{n}]LOC"
        yield marked(f"[a{n}]PER met b{n}" if n % wrong_every == 0 else right), marked(right)


def estimate(records, *options):
    return cppt("check", "--format", "jsonl", *options, stdin=jsonl(*records)).records[-1]


def test_scores_count_span_errors_by_kind():
    records = [scored(given, right, confidence=1) for given, right in sentences(40, 2)]
    found = estimate(records)
    assert found["rate"] == found["per_kind"]["missing"] == 0.25 and found["interval"] is None
    verdict = cppt("check", "--max-noise", "30%", "--max-noise", "*=1", stdin=jsonl(*records))
    assert b"unmarked LOC" in verdict.out and verdict.code == 0
    assert verdict.out.endswith(b"Only detectable noise was tested, in spans and types.\n")


def test_checked_sentences_need_no_model(tmp_path):
    given, right = zip(*sentences(300, 3), strict=True)
    options = ("--trusted", saved(tmp_path / "checked.jsonl", *right[:60]), "--max-noise")
    found = estimate(given, *options, "1")
    assert found["rate"] == pytest.approx(1 / 6) and 0.09 < found["interval"][0] < 1 / 6
    codes = [
        cppt("check", *options, limit, stdin=jsonl(*given)).code
        for limit in ("10%", "20%", "PER=1%")
    ]
    assert codes == [1, 0, 2]


def test_checks_that_were_applied_do_not_vouch_for_the_rest(tmp_path):
    given, right = zip(*sentences(4, 2), strict=True)
    options = ("--trusted", saved(tmp_path / "checked.jsonl", *right[:2]))
    fixed = cppt("correct", *options, "--backbone", tmp_path, stdin=jsonl(*given))
    result = cppt("check", *options, "--max-noise", "5%", stdin=fixed.out)
    assert result.code == 2 and "Check a new sample" in result.err


@pytest.mark.parametrize(
    ("unknown", "limits", "code"),
    [
        (200, ["1%"], 2),
        (25, ["90%"], 2),
        (4, ["1%"], 2),
        (4, ["5%"], 0),
        (4, ["5%", "NEW=50%"], 2),
    ],
)
def test_a_gate_that_cannot_see_does_not_pass(unknown, limits, code):
    records = [marked(f"[w{n}]{'NEW' if n < unknown else 'OLD'}") for n in range(200)]
    records = [scored(record, record) for record in records]
    for record in records:
        record["cppt"]["spans"][0]["suspicion"] = 0
    for record in records[:unknown]:
        record["cppt"]["unknown"] = ["NEW"]
    result = cppt("check", *(f"--max-noise={limit}" for limit in limits), stdin=jsonl(*records))
    assert result.code == code
    assert "does not know" in result.err + result.out.decode()


def test_no_mentions_do_not_pass():
    assert cppt("check", "--max-noise", "1%", stdin=jsonl(marked("nothing here"))).code == 2
