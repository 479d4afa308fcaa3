"""`check`: the gate's verdict on some records."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from cppt_cli.check.findings import Verdict
from cppt_cli.check.gate import GateSettings, run_gate
from cppt_cli.monitor import Monitor
from cppt_cli.records.record import Record

if TYPE_CHECKING:
    from cppt_cli.jobs.scores import Source


def check(
    records: Iterable[Record], settings: GateSettings, source: Source | None, monitor: Monitor
) -> Verdict:
    """`records` are read several times, with bad lines kept. Without a source, their own scores."""
    asked = bool(settings.max_noise or (source and (source.model or source.trusted)))
    first = next((record for record in records if record.mentions), None)
    scored = first and ("proposed" in first.own or "scores" in (first.notes[0] or ()))
    if not (asked or scored):
        return run_gate(records, settings)
    # Scoring brings in NumPy and more, which the rules without a model do not wait for.
    from cppt_cli.jobs.noise import survey_noise
    from cppt_cli.jobs.scores import Source

    source = replace(source, fit=False) if source else Source(fit=False)
    return run_gate(records, settings, survey_noise(records, source, asked, monitor))
