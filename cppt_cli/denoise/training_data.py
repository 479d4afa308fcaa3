"""The labelled mentions of an input, checked before any training starts."""

from collections.abc import Collection, Iterable, Sequence

from cppt_cli.errors import InputError
from cppt_cli.records.inventory import unknown_type_message
from cppt_cli.records.limits import MAX_TYPES
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record

FEWEST_TO_TRAIN, FEWEST_TO_CORRECT = 8, 100


def labelled_mentions(records: Iterable[Record], types: Collection[str] | None) -> list[Mention]:
    mentions, seen = [], set[str]()
    for record in records:
        for mention in record.mentions:
            for name in mention.labels:
                if types and name not in types:
                    raise InputError(unknown_type_message(record.where, name, types, "--types"))
            seen.update(mention.labels)
            if mention.labels:
                mentions.append(mention)
        if len(seen) > MAX_TYPES:
            raise InputError(f"{record.where}: more than {MAX_TYPES:,} types. Merge some.")
    return mentions


def shortfall(mentions: Sequence[Mention], fewest: int) -> str | None:
    """Why there is too little to learn from, if there is."""
    if len(distinct := {mention.key() for mention in mentions}) < fewest:
        return f"it has {len(distinct)} distinct labelled mentions, and {fewest} are needed"
    if len({frozenset(mention.labels) for mention in mentions}) < 2:
        return "every mention has the same labels"
    return None
