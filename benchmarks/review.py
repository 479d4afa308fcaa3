"""The review page in a browser, with a suite's clean tags standing in for the reviewer.

    python benchmarks/review.py DATA/spans SCORED_FOLDER [SUITE ...]

SCORED_FOLDER holds SUITE.scored.jsonl, from `cppt score` on each suite's noisy.jsonl. For each it
counts the keys that 100 sentences take, checks the download against the clean tags, and leaves it
there as SUITE.trusted.jsonl. Then it measures the page of the first suite grown to 250,000 records.
"""

import shutil
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from harness import cppt, header, read, row
from playwright.sync_api import Page, sync_playwright

from cppt_cli.formats.files import read_records
from cppt_cli.records.documents import Span
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.sentence import sentence_of
from cppt_cli.records.sentence_notes import noted_assessment, with_scores
from cppt_cli.records.span_edits import SpanEdit, edits_between
from cppt_cli.records.stream import DEFAULTS

LARGE = 250_000
EDIT_KEYS = "qweryiop"
SHORTEST_WAY = """(target) => {
  const moves = {ArrowRight: () => session.step(1), ArrowLeft: () => session.step(-1),
                 Tab: () => session.jump(1), "Shift+Tab": () => session.jump(-1)};
  const first = session.selection, ways = [[first, []]], seen = new Set();
  for (const [selection, keys] of ways) {
    if (selection && overlaps(selection.place, target)) return (session.selection = first, keys);
    for (const [key, move] of Object.entries(moves)) {
      session.selection = selection;
      move();
      const place = String(session.selection?.place);
      if (!seen.has(place)) ways.push([session.selection, [...keys, key]]);
      seen.add(place);
    }
  }
}"""


class Reviewer:
    """It knows the right spans, and reaches them with the page's keys alone."""

    def __init__(self, page: Page) -> None:
        self.page, self.keys = page, 0

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)
        self.keys += len(keys)

    def spans(self, which: str) -> set[Span]:
        return {Span(*span) for span in self.page.evaluate(f"session.{which}")}

    def decide(self, right: set[Span]) -> None:
        given = self.spans("spans")
        if right in (given, self.spans("accepted")):
            self.press("k" if right == given else "a")
            return
        listed = self.page.evaluate("session.item.edits")
        edits = [SpanEdit.of(*(map(Span._make, e[s]) for s in ("before", "after"))) for e in listed]
        good = [right.issuperset(e.after) and right.isdisjoint(e.before) for e in edits]
        accept = all(is_good for is_good, e in zip(good, listed, strict=True) if e["likely"])
        for key, is_good, edit in zip(EDIT_KEYS, good, listed, strict=False):
            if is_good and not (accept and edit["likely"]):
                self.press(key)
        while todo := edits_between(self.spans("accepted" if accept else "spans"), right):
            self.mend(todo[0])
        self.press("a" if accept else "Enter")

    def mend(self, edit: SpanEdit) -> None:
        span = (edit.after or edit.before)[0]
        old = [one for one in edit.before if one.start < span.end and span.start < one.end]
        target = old[0][:2] if old else (span.start, span.start + 1)
        self.press(*self.page.evaluate(SHORTEST_WAY, target))
        if not edit.after:
            self.press("x")
            return
        for edge, modifier in ((1, "Shift"), (0, "Control")):
            while (at := self.page.evaluate("session.selection.place")[edge]) != span[edge]:
                self.press(f"{modifier}+Arrow{'Right' if at < span[edge] else 'Left'}")
        if span not in self.spans("spans"):
            types = [name for name, _ in self.page.evaluate("session.options")]
            search = ["t", *span.type, "Shift+Enter"]
            self.press(*([str(types.index(span.type) + 1)] if span.type in types else search))


def review_suite(page: Page, suite: Path, scored: Path, work: Path) -> None:
    clean = (sentence_of(record) for record in read_records([str(suite / "clean.jsonl")], DEFAULTS))
    right = {sentence.text: set(sentence.spans) for sentence in clean}
    cppt("review", scored, "-o", work / "review.html")
    page.goto((work / "review.html").as_uri())
    page.evaluate("localStorage.clear()")
    page.reload()
    reviewer, counts = Reviewer(page), Counter()
    for _ in range(page.evaluate("session.queue.length")):
        before, spans = reviewer.keys, right[page.evaluate("session.item.text")]
        counts["errors"] += len(edits_between(reviewer.spans("spans"), spans))
        reviewer.decide(spans)
        counts.update(sentences=1, one_key=reviewer.keys == before + 1)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(trusted := scored.with_name(f"{suite.name}.trusted.jsonl"))
    for record in read(trusted):
        assert {Span(*span.values()) for span in record["spans"]} == right[record["text"]]
    row(suite.name, counts["sentences"], counts["errors"], counts["one_key"], reviewer.keys)


def large_page(page: Page, scored: Path, work: Path) -> None:
    """Each copy of a sentence ends in its own number, so that no two are alike."""
    originals = [noted_assessment(r, sentence_of(r)) for r in read_records([str(scored)], DEFAULTS)]
    types = {span.type for _, sentence, _ in originals for span in sentence.spans}
    with (work / "large.jsonl").open("wb") as large:
        for number, (record, _, found) in enumerate(islice(cycle(originals), LARGE)):
            words, tags = [*record.data["tokens"], str(number)], [*record.data["ner_tags"], "O"]
            copy = record.holding({"tokens": words, "ner_tags": tags})
            large.write(dump_line(with_scores(copy, sentence_of(copy), found, "model", types).data))
    run = cppt("review", work / "large.jsonl", "-o", work / "large.html")
    page.goto((work / "large.html").as_uri())
    opened = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
    header("Records", "Making it, s", "Peak MB", "Page, kB", "Opening, ms")
    row(f"{LARGE:,}", *run.cells, (work / "large.html").stat().st_size // 1000, round(opened))


def main(data: Path, folder: Path, names: list[str]) -> None:
    scored = [folder / f"{name}.scored.jsonl" for name in names] or sorted(
        folder.glob("*.scored.jsonl")
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as work:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        header("Suite", "Sentences", "Errors in them", "Done with one key", "Keys in all")
        for file in scored:
            review_suite(page, data / file.name.split(".")[0], file, Path(work))
        large_page(page, scored[0], Path(work))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
