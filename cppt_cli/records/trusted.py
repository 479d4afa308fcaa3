"""What a person has checked: whole sentences, single mentions, and patterns of edits."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records.decisions import Decisions, decisions_of
from cppt_cli.records.documents import says_something
from cppt_cli.records.mention import Mention, text_key
from cppt_cli.records.patterns import Verdicts, is_verdict
from cppt_cli.records.problems import shown
from cppt_cli.records.record import Record
from cppt_cli.records.sentence import Sentence, marks_spans, sentence_of
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.span_edits import Region, labels_by_place, overlapping_runs
from cppt_cli.records.tags import OUTSIDE, is_tag
from cppt_cli.records.tokens import Place
from cppt_cli.terminal import counted


class TrustedFile(NamedTuple):
    name: str
    records: Sequence[Record]
    """Read with bad lines kept, since a verdict on a pattern has no shape."""


class Check(NamedTuple):
    mention: Mention
    """With the labels that the person settled on."""
    chance: float | None
    """With which a review queue drew it, if one did."""
    picked: bool = False
    """It is no part of a sample, so it says nothing about the error rate."""


class CheckedSentence(NamedTuple):
    given: Sentence | None
    """As the input has it, if it does."""
    right: Sentence
    chance: float | None
    picked: bool = False


@dataclass
class Trusted:
    mentions: dict[bytes, Check] = field(default_factory=dict)
    """By `Mention.key`. The spans of whole sentences are among them."""
    sentences: dict[bytes, CheckedSentence] = field(default_factory=dict)
    """By `Sentence.key`."""
    verdicts: Verdicts = field(default_factory=Verdicts)
    alone: dict[bytes, dict[Place, Labels]] = field(default_factory=dict)
    """The checks that speak for one span alone, by the key of their text."""
    new: dict[bytes, dict[Place, Labels]] = field(default_factory=dict)
    """Those of them whose span no record of the input has."""
    readings: list[str] = field(default_factory=list)
    """How each file was read, for the user."""
    noted: set[bytes] = field(default_factory=set)
    """The sentences whose check the input already carries from an earlier run."""

    def decisions(self, record: Record, new_spans: bool = True) -> Decisions:
        """Those that the record carries, and the checks. `new_spans` lets these change places."""
        decisions = decisions_of(record)
        key = text_key(record.text) if new_spans and marks_spans(record) else b""
        if sentence := self.sentences.get(key):
            decisions.check_whole(sentence.right.spans)
            return decisions
        for mention in record.mentions if self.mentions else ():
            if check := self.mentions.get(mention.key()):
                decisions.check((mention.start, mention.end), check.mention.labels)
        if new := self.new.get(key):
            for place, labels in (_displaced(record, new) | new).items():
                decisions.check(place, labels)
        return decisions


def _displaced(record: Record, new: dict[Place, Labels]) -> dict[Place, Labels]:
    """The given spans in the way of a checked one, unless spans overlap here anyway."""
    places = _places(record)
    if any(len(run) > 1 for run in overlapping_runs(places)):
        return {}
    taken = Region(new)
    return {place: () for place in sorted(places) if taken.overlaps(place)}


def _places(record: Record) -> frozenset[Place]:
    return frozenset((mention.start, mention.end) for mention in record.mentions)


def read_trusted(files: Sequence[TrustedFile], records: Iterable[Record]) -> Trusted:
    """The files joined, and with them the checks that `records` carry from earlier runs."""
    checked = [(file.name, list(_checked_records(file))) for file in files]
    lines = [(r.where, r.data) for file in files for r in file.records if is_verdict(r.data)]
    wanted = {text_key(record.text) for _, some in checked for record in some}
    found = _Input.of(records, wanted)
    reader = _Reader(Trusted(verdicts=Verdicts.read(lines)), found, _TypeNames(found.types))
    for where, data in lines:
        reader.types.check(where, data["cppt"]["pattern"].get("to", ()))
    for name, some in checked:
        reader.read(name, some)
    for record in found.checked_before:
        reader.carry_over(record)
    return reader.trusted


def _checked_records(file: TrustedFile) -> Iterator[Record]:
    useful = False
    for record in file.records:
        if is_verdict(record.data):
            useful = True
        elif record.problem:
            # Skipping it would silently lose a person's decision.
            raise InputError(f"{record.where}: {record.problem}")
        elif says_something(record):
            useful = True
            yield record
    if not useful:
        raise InputError(f"{file.name}: there is no checked record in it. Name another, or none.")


class _Input(NamedTuple):
    """What the input has of the checked texts, by their keys."""

    sentences: dict[bytes, Sentence]
    markings: dict[bytes, set[frozenset[Place]]]
    """The places of the spans in each record of that text."""
    types: set[str]
    checked_before: list[Record]

    @classmethod
    def of(cls, records: Iterable[Record], wanted: Collection[bytes]) -> _Input:
        found = cls({}, {}, set(), [])
        for record in records:
            for mention in record.mentions:
                found.types.update(mention.labels)
            key = text_key(record.text) if wanted and marks_spans(record) else b""
            if key in wanted:
                found.markings.setdefault(key, set()).add(_places(record))
                if key not in found.sentences and (sentence := sentence_of(record)):
                    found.sentences[key] = sentence
            if record.own and ((decisions := decisions_of(record)).whole or decisions.checked):
                found.checked_before.append(record)
        return found

    def is_one_part(self, record: Record) -> bool:
        """Whether it is like one of several records that each list some spans of its text."""
        own = _places(record)
        markings = self.markings.get(text_key(record.text), set())
        return own in markings and any(
            len(other) == len(own) and not any(map(Region(own).overlaps, other - own))
            for other in markings - {own}
        )


class _TypeNames:
    """A checked type may be new, but not another spelling of a known one."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = set(known)
        self._spellings = {_folded(name): name for name in sorted(known)}

    def check(self, where: str, labels: Iterable[str]) -> None:
        for name in labels:
            if name in self._known:
                continue
            if name.strip().upper() == OUTSIDE:
                raise InputError(
                    f'{where}: "O" is not a type. To say that there is no entity, check the whole '
                    "sentence and leave the span out."
                )
            bare = name[2:] if is_tag(name) else name
            if usual := self._spellings.get(_folded(name)) or self._spellings.get(_folded(bare)):
                raise InputError(
                    f"{where}: type {shown(name)} differs from {shown(usual)} only in its "
                    f"spelling. Write {shown(usual)}."
                )
            self._known.add(name)
            self._spellings[_folded(name)] = name


def _folded(name: str) -> str:
    return name.strip().casefold()


@dataclass
class _Reader:
    trusted: Trusted
    found: _Input
    types: _TypeNames
    first_seen: dict[bytes, str] = field(default_factory=dict)

    def read(self, name: str, records: list[Record]) -> None:
        stated = [_says_whole(record) for record in records]
        unstated = [r for r, whole in zip(records, stated, strict=True) if whole is None]
        guess = not self._holds_single_spans(unstated)
        sentences = spans = 0
        for record, whole in zip(records, stated, strict=True):
            for mention in record.mentions:
                self.types.check(record.where, mention.labels)
            if whole is None:
                whole = guess and not self.found.is_one_part(record)
            if whole and (sentence := sentence_of(record)):
                self._add_sentence(record.where, sentence, *_drawn(record.own))
                sentences += 1
            else:
                for check in _single_checks(record):
                    self._add_alone(record.where, check)
                    spans += 1
        parts = [f"{counted(sentences, 'whole sentence')} with no other spans"] * bool(sentences)
        parts += [f"{counted(spans, 'single span')}, each for itself alone"] * bool(spans)
        if any(map(marks_spans, records)):
            why = "" if guess else " (no record has two spans, though their sentences do)"
            self.trusted.readings.append(f"Read {name} as {', and '.join(parts)}{why}.")

    def _holds_single_spans(self, records: list[Record]) -> bool:
        """Whether these look like checks of one span each that have lost their notes."""
        if any(len(record.mentions) != 1 for record in records):
            return False
        places: dict[bytes, set[Place]] = {}
        for record in records:
            [mention] = record.mentions
            places.setdefault(text_key(record.text), set()).add((mention.start, mention.end))
        given = (self.found.sentences[key].spans for key in places if key in self.found.sentences)
        return any(len(found) > 1 for found in (*places.values(), *map(labels_by_place, given)))

    def _add_sentence(
        self, where: str, right: Sentence, chance: float | None, picked: bool
    ) -> None:
        key, labels = right.key(), labels_by_place(right.spans)
        other, given = self.trusted.sentences.get(key), self.found.sentences.get(key)
        alone = self.trusted.alone.get(key, {})
        if (other and other.right.spans != right.spans) or any(
            set(names) != set(labels.get(place, ())) for place, names in alone.items()
        ):
            raise _conflict(where, "sentence has other spans", self.first_seen[key])
        if other and not other.picked:
            return
        self.first_seen.setdefault(key, where)
        right = replace(given, spans=right.spans) if given else right
        self.trusted.sentences[key] = CheckedSentence(given, right, chance, picked)
        for place, names in labels.items():
            self._add_mention(where, Check(Mention(right.text, *place, names), chance, picked))

    def _add_alone(self, where: str, check: Check) -> None:
        mention, key = check.mention, text_key(check.mention.sentence)
        if key in self.trusted.sentences and mention.key() not in self.trusted.mentions:
            raise _conflict(where, "sentence has other spans", self.first_seen[key])
        self._add_mention(where, check)
        self.first_seen.setdefault(key, where)
        place, markings = (mention.start, mention.end), self.found.markings.get(key, ())
        self.trusted.alone.setdefault(key, {})[place] = mention.labels
        if markings and mention.labels and not any(place in places for places in markings):
            self.trusted.new.setdefault(key, {})[place] = mention.labels

    def _add_mention(self, where: str, check: Check) -> None:
        key = check.mention.key()
        other = self.trusted.mentions.get(key)
        if other and set(other.mention.labels) != set(check.mention.labels):
            raise _conflict(where, "mention has other labels", self.first_seen[key])
        if other is None or other.picked:
            self.trusted.mentions[key], self.first_seen[key] = check, where

    def carry_over(self, record: Record) -> None:
        """An earlier check teaches again, unless a file or another record speaks of the same."""
        decisions, trusted = decisions_of(record), self.trusted
        key = text_key(record.text)
        if decisions.whole and (sentence := sentence_of(record)):
            checked = replace(decisions, kept={}).spans(sentence.spans)
            if key not in self.first_seen:
                self.found.sentences[key] = sentence
                self._add_sentence(record.where, replace(sentence, spans=(*checked,)), None, True)
            if key in trusted.sentences and list(trusted.sentences[key].right.spans) == checked:
                trusted.noted.add(key)
            return
        for mention in record.mentions:
            place = mention.start, mention.end
            if place in decisions.checked and place not in decisions.kept:
                check = Check(replace(mention, labels=decisions.checked[place]), None, True)
                trusted.mentions.setdefault(mention.key(), check)


def _says_whole(record: Record) -> bool | None:
    """None if its notes do not tell."""
    if not marks_spans(record):
        return False
    if isinstance(whole := record.own.get("whole"), bool):
        return whole
    return False if any(note and note.get("probability") for note in record.notes) else None


def _single_checks(record: Record) -> Iterator[Check]:
    for mention, note in zip(record.mentions, record.notes, strict=True):
        yield Check(mention, *_drawn(note or {}))


def _drawn(note: Json) -> tuple[float | None, bool]:
    chance = note.get("probability")
    valid = isinstance(chance, int | float) and 0 < chance <= 1
    return chance if valid else None, note.get("picked") is True


def _conflict(where: str, difference: str, first: str) -> InputError:
    return InputError(
        f"{where}: this {difference} at {first}. Keep the decision that is right and delete the "
        "other."
    )
