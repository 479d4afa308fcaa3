"""The scores that travel with a mention, and whether they still fit it."""

from hashlib import blake2b
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.records.mention import Mention
from cppt_cli.records.problems import shown
from cppt_cli.records.record import Record

FORMAT, _READABLE_FORMATS = 2, (1, 2)
TINY = 0.01
Note = dict[str, Any]
Scored = tuple[Record, list[Note]]

BULKY = ("scores", "vector", "fit", "fingerprint", "trusted")


class StaleScores(Exception):
    """The input's scores are missing or no longer describe it. The message says where."""

    def __init__(self, message: str, missing: bool = False) -> None:
        super().__init__(message)
        self.missing = missing


def fingerprint(mention: Mention, model: str) -> str:
    labels = "\0".join((model, *sorted(mention.labels)))
    return blake2b(mention.key() + labels.encode(), digest_size=8).hexdigest()


def rounded(probability: float) -> float:
    """Four decimals, or more for a tiny value, so that the least suspicious still have an order."""
    return round(probability, 4) if probability > TINY else float(f"{round(probability, 9):.3g}")


def check_format(fit: Note, record: Record) -> None:
    if fit.get("format") not in _READABLE_FORMATS:
        raise InputError(
            f"{record.where}: the scores have format {shown(fit.get('format'))}, and this cppt "
            f"reads up to {FORMAT}. Upgrade cppt, or run `cppt score` again."
        )


def own_scores(record: Record) -> Scored:
    """A record with the scores that it came with."""
    notes = []
    for mention, note in zip(record.mentions, record.notes, strict=True):
        fit = note.get("fit") if note else None
        if note is None or not isinstance(fit, dict) or "scores" not in note:
            raise StaleScores(f"{record.where} has no scores", missing=True)
        check_format(fit, record)
        if note.get("fingerprint") != fingerprint(mention, str(fit.get("model"))):
            raise StaleScores(f"{record.where} has changed since it was scored")
        notes.append(note)
    return record, notes


def chances(note: Note) -> dict[str, float]:
    """The chance that each listed type is right, after what checked records have taught."""
    if trusted := note.get("trusted"):
        return trusted["posterior"]
    return {name: score["posterior"] for name, score in note["scores"].items()}


def delta(score: dict[str, float]) -> float:
    """Equation 7."""
    return round(abs(score["p"] - (1 - score["n"])), 4)
