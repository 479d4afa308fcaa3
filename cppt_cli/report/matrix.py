"""The readable summary of `bias matrix`."""

from collections.abc import Iterable, Sequence
from typing import Any

from cppt_cli.report.kappa import figure
from cppt_cli.report.terminal import Reporter

Line = dict[str, Any]
_PATTERNS_SHOWN = 12


def of_scope(lines: Iterable[Line], scope: str) -> list[Line]:
    return [line for line in lines if line["scope"] == scope]


def commonest_patterns(lines: Iterable[Line]) -> list[tuple[Line, Line]]:
    """Each pattern with its line, the most often confirmed first."""
    found = [(line, entry) for line in of_scope(lines, "pair_type") for entry in line["patterns"]]
    return sorted(found, key=lambda pair: -pair[1]["confirmed"])


def show_matrix(reporter: Reporter, lines: Sequence[Line]) -> None:
    names, pairs = list(lines[0]["datasets"]), of_scope(lines, "pair")
    rows = [[name, *(figure(p["f1"]) for p in pairs if p["train"] == name)] for name in names]
    reporter.table("F1 on shared types: rows train, columns test", ["", *names], rows)
    for pair in pairs:
        if "reason" in pair:
            reporter.say(f"{pair['train']} on {pair['test']}: {pair['reason']}.")
    patterns = [
        [line["train"], line["test"], line["type"], entry["confirmed"], entry["pattern"]]
        for line, entry in commonest_patterns(lines)[:_PATTERNS_SHOWN]
        if entry["confirmed"]
    ]
    if patterns:
        headers = ["train", "test", "type", "confirmed", "pattern"]
        reporter.table("The commonest differences", headers, patterns)
    shared = [line for line in of_scope(lines, "type") if len(line["raters"]) > 1]
    if rows := [[line["type"], len(line["raters"]), figure(line["kappa_t"])] for line in shared]:
        reporter.table("Agreement between the extractors", ["type", "datasets", "κ_T"], rows)
