"""Groups of like edits, and what a person has decided about a whole group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records.documents import Span
from cppt_cli.records.mention import Mention
from cppt_cli.records.notes import KEY
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.span_edits import KINDS, Region, SpanEdit, by_place
from cppt_cli.records.tokens import Place

NAME = "name"
"""The kind of pattern that gives one name one type, or none, wherever it stands."""
REASON = "pattern"


class Pattern(NamedTuple):
    kind: str
    before: Labels
    after: Labels
    """The types that go and those that come, sorted."""
    name: str = ""

    @classmethod
    def of_edit(cls, edit: SpanEdit) -> Pattern:
        before, after = (sorted({s.type for s in side}) for side in (edit.before, edit.after))
        return cls(edit.kind, tuple(before), tuple(after))

    @classmethod
    def of_labels(cls, old: Iterable[str], new: Iterable[str]) -> Pattern:
        before, after = set(old), set(new)
        return cls("retype", tuple(sorted(before - after)), tuple(sorted(after - before)))

    def verdict(self, accepted: bool) -> Json:
        """The line of a trusted file that settles it."""
        subject = {"name": self.name} if self.kind == NAME else {"from": list(self.before)}
        pattern = {"kind": self.kind, **subject, "to": list(self.after)}
        return {KEY: {"pattern": pattern, "verdict": "accept" if accepted else "reject"}}


def is_likely(edit: SpanEdit) -> bool:
    """Only these count towards a pattern, and only these are applied with it."""
    return edit.backed or edit.confidence >= 0.5


def is_verdict(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get(KEY), dict) and "pattern" in data[KEY]


class NameFinder:
    """Finds where any of some names stands as whole words."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._beginnings = {name[: n + 1] for name in self._names for n in range(len(name))}

    def places(self, sentence: Sentence) -> Iterator[Place]:
        text, words = sentence.text, sentence.words
        for at, (start, end) in enumerate(words):
            while (found := text[start:end]) in self._beginnings:
                if found in self._names:
                    yield start, end
                if (at := at + 1) == len(words):
                    break
                end = words[at][1]


class Verdicts:
    def __init__(self, accepted: Mapping[Pattern, bool] | None = None) -> None:
        self.accepted = dict(accepted or {})
        """False for a pattern that was rejected."""
        named = {pattern: yes for pattern, yes in self.accepted.items() if pattern.kind == NAME}
        self._types = {pattern.name: pattern.after for pattern, yes in named.items() if yes}
        self._left_alone = {pattern.name for pattern, yes in named.items() if not yes}
        self._names = NameFinder(self._types)

    def __len__(self) -> int:
        return len(self.accepted)

    @classmethod
    def read(cls, lines: Iterable[tuple[str, Json]]) -> Verdicts:
        """Each line that `is_verdict` comes after its file and line number."""
        seen: dict[Pattern | str, tuple[str, tuple[Pattern, bool]]] = {}
        for where, data in lines:
            verdict = _verdict(where, data[KEY])
            first, earlier = seen.setdefault(verdict[0].name or verdict[0], (where, verdict))
            if earlier != verdict:
                raise InputError(
                    f"{where}: this pattern has another verdict at {first}. "
                    "Keep the one that is right and delete the other."
                )
        return cls(dict(verdict for _, verdict in seen.values()))

    def on_mention(self, mention: Mention, applied: Labels, suspected: Labels | None) -> Labels:
        """The labels to write, of the given ones, the rule's, and those that are suspected."""
        if not self:
            return applied
        if self.accepted.get(Pattern.of_labels(mention.labels, applied)) is False:
            return mention.labels
        if suspected is not None and self.accepted.get(Pattern.of_labels(applied, suspected)):
            return suspected
        return applied

    def rejects(self, old: Labels, new: Labels) -> bool:
        """Whether this change to a mention's labels is no longer to be suspected."""
        return self.accepted.get(Pattern.of_labels(old, new)) is False

    def on_sentence(self, sentence: Sentence, edits: Sequence[SpanEdit]) -> list[SpanEdit]:
        """Accepted edits become backed, rejected ones go, and accepted names get their type."""
        if not self:
            return list(edits)
        kept = [ruled for edit in edits if (ruled := self._on_edit(sentence, edit))]
        named = self._named_places(sentence, kept)
        region, given = Region(named), by_place(sentence.spans)
        result = [edit for edit in kept if not region.touched_by(edit)]
        for place in named:
            before = given.get(place, [])
            after = [Span(*place, name) for name in self._types[sentence.text[slice(*place)]]]
            if before != after and set(after).isdisjoint(sentence.rejected):
                edit = SpanEdit.of(before, after, reason=REASON)
                result.append(replace(edit, backed=_keeps_relations(sentence, edit)))
        return sorted(result, key=lambda edit: edit.extent)

    def _on_edit(self, sentence: Sentence, edit: SpanEdit) -> SpanEdit | None:
        accepted = self.accepted.get(Pattern.of_edit(edit))
        names = (sentence.text[start:end] for start, end in edit.places)
        if accepted is False or not self._left_alone.isdisjoint(names):
            return None
        if accepted and not edit.backed and is_likely(edit) and _keeps_relations(sentence, edit):
            return replace(edit, backed=True, reason=REASON)
        return edit

    def _named_places(self, sentence: Sentence, edits: Sequence[SpanEdit]) -> list[Place]:
        """Where an accepted name is a span, or is part of none that is given or about to be."""
        if not self._types:
            return []
        given = {span[:2] for span in sentence.spans}
        made = {span[:2] for edit in edits if edit.backed for span in edit.after}
        own = {at for at in given | made if sentence.text[slice(*at)] in self._types}
        marked, growing = Region(given), Region(made - own)
        found = [at for at in own & given if not growing.overlaps(at)]
        reach = 0
        for place in sorted(self._names.places(sentence), key=lambda at: (at[0], -at[1])):
            if place[0] >= reach and not (marked.overlaps(place) or growing.overlaps(place)):
                found.append(place)
                reach = place[1]
        return found


def _keeps_relations(sentence: Sentence, edit: SpanEdit) -> bool:
    """A verdict on a group must not take away the end of a relation that nobody looked at."""
    return edit.kind in ("add", "move", "retype") or sentence.linked.isdisjoint(edit.places)


def _verdict(where: str, own: Json) -> tuple[Pattern, bool]:
    listed = own["pattern"] if isinstance(own["pattern"], dict) else {}
    kind, name = listed.get("kind"), listed.get("name", "")
    before, after = listed.get("from", []), listed.get("to", [])
    if not (
        kind in (*KINDS, NAME)
        and own.get("verdict") in ("accept", "reject")
        and all(isinstance(side, list) for side in (before, after))
        and all(isinstance(word, str) for word in (name, *before, *after))
        and (bool(name) and len(after) <= 1 if kind == NAME else not name)
    ):
        raise InputError(
            f'{where}: this is not a verdict on a pattern. Write it as {{"cppt": {{"pattern": '
            '{"kind": "retype", "from": ["LOC"], "to": ["ORG"]}, "verdict": "accept"}}.'
        )
    pattern = Pattern(kind, tuple(sorted(set(before))), tuple(sorted(set(after))), name)
    return pattern, own["verdict"] == "accept"
