"""The CI gate: everything that can be found wrong with a dataset."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cppt_cli.check import findings as rules
from cppt_cli.check import labels as gate_labels
from cppt_cli.check import limits as gate_limits
from cppt_cli.check.findings import Finding, GateRule, Verdict
from cppt_cli.check.limits import EVERY_TYPE, OVERALL
from cppt_cli.check.scan import Scan, index_sentences
from cppt_cli.check.unmarked import unmarked_names
from cppt_cli.errors import InputError
from cppt_cli.records.inventory import path_parents
from cppt_cli.records.problems import did_you_mean, shown
from cppt_cli.records.record import Record

if TYPE_CHECKING:
    from cppt_cli.check.noise import Noise


@dataclass(frozen=True)
class GateSettings:
    types: Collection[str] = ()
    types_source: str = "the inventory"
    exclusive: Sequence[Sequence[str]] = ()
    against: Iterable[Record] | None = None
    baseline: Counter[str] = field(default_factory=Counter)
    limits: Mapping[str, str] = field(default_factory=dict)
    """By rule: a count, a share such as "0.5%", or "none"."""
    ignore: Collection[str] = ()
    strict: bool = False
    max_noise: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for rule, limit in {**dict.fromkeys(self.ignore, "none"), **self.limits}.items():
            gate_limits.check_limit(rule, limit)

    def rules_to_run(self, noise: Noise | None) -> list[GateRule]:
        declared = {
            rules.UNKNOWN: bool(self.types),
            rules.EXCLUSIVE: bool(self.exclusive),
            rules.OVERLAP: self.against is not None,
            rules.NOISE: noise is not None and bool(self.max_noise),
            rules.SUSPECT: noise is not None and noise.suspicions is not None,
        }
        wanted = (rule for rule in rules.RULES.values() if rule.name not in self.ignore)
        return [rule for rule in wanted if declared.get(rule, True)]

    def limit(self, rule: GateRule, scan: Scan) -> int | None:
        if rule.name not in self.limits:
            return 0 if self.strict else rule.default_limit
        total = scan.records if rule.unit == "records" else scan.mentions
        return gate_limits.allowed_count(self.limits[rule.name], total)


def run_gate(
    records: Iterable[Record], settings: GateSettings, noise: Noise | None = None
) -> Verdict:
    """Read the records with on_error="keep", so that bad lines become findings."""
    scan = Scan(index_sentences(settings.against or ()))
    for record in records:
        scan.add(record)
    if not scan.records:
        raise InputError("the input has no records, so there is nothing to check.")
    running = settings.rules_to_run(noise)
    names = {rule.name for rule in running}
    file_order = {file: rank for rank, file in enumerate(scan.files)}
    if settings.max_noise and rules.NOISE.name not in settings.ignore:
        if noise is None:
            raise InputError("the input has no mentions, so there is no noise to hold to a limit.")
        noise.refuse_if_blind(settings.max_noise)
    start = next(iter(scan.files.items()))
    of_noise = noise.findings(settings.max_noise, settings.baseline, start) if noise else ()
    findings = [
        finding for finding in (*_findings(scan, settings), *of_noise) if finding.rule.name in names
    ]
    findings.sort(key=lambda finding: (file_order[finding.file], finding.line))
    gate_limits.excuse(findings, settings.baseline)
    outcomes = [gate_limits.weigh(rule, findings, settings.limit(rule, scan)) for rule in running]
    return Verdict(
        scan.records,
        scan.mentions,
        outcomes,
        findings,
        _remarks(scan, settings),
        noise.estimate if noise else None,
    )


def _findings(scan: Scan, settings: GateSettings) -> Iterator[Finding]:
    yield from scan.findings
    if settings.types:
        yield from gate_labels.unknown_types(scan, settings.types, settings.types_source)
    if settings.exclusive:
        yield from gate_labels.exclusive_types(scan, settings.exclusive)
    yield from gate_labels.similar_types(scan, settings.types)
    yield from gate_labels.missing_parents(scan, settings.types)
    yield from gate_labels.unusual_pairs(scan)
    yield from scan.unusual_overlaps()
    if rules.UNMARKED.name not in settings.ignore:
        yield from unmarked_names(scan.texts, scan.name_counts())


def _remarks(scan: Scan, settings: GateSettings) -> list[str]:
    """A misspelt type in an option would let everything pass unnoticed."""
    types = {*scan.type_counts(), *settings.types}
    types.update(*map(path_parents, types))
    named = {name: "exclusive" for group in settings.exclusive for name in group}
    named |= {name: "limited" for name in settings.max_noise if name not in (OVERALL, EVERY_TYPE)}
    return [
        f"No mention has the {role} type {shown(name)}.{did_you_mean(name, types)}"
        for name, role in named.items()
        if name not in types
    ]
