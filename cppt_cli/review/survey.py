"""All that a review shows, gathered in two passes over a file."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b

from cppt_cli.errors import InputError
from cppt_cli.records.fields import Fields
from cppt_cli.records.history import restored, was_corrected
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record
from cppt_cli.records.span_edits import overlapping_runs
from cppt_cli.review.groups import Group
from cppt_cli.review.items import Item, MentionItem
from cppt_cli.review.margins import Margins
from cppt_cli.review.mention_map import POINTS, Point
from cppt_cli.review.names import NamePatterns
from cppt_cli.review.noise import TypeNoise
from cppt_cli.review.patterns import EditPatterns
from cppt_cli.review.queue import Queue, Reservoir
from cppt_cli.review.worth import likeness, worth


@dataclass
class Outline:
    """What the records show without any score."""

    id: str = ""
    """The same for every page of this data, scored or corrected, so that they share progress."""
    fields: Fields = field(default_factory=lambda: Fields({}))
    """Decisions are written under the user's field names, as `--trusted` will read them."""
    corrected: bool = False
    nested: bool = False
    most_labels: int = 0
    types: Counter[str] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Outline:
        outline, identity, given_types = cls(), blake2b(digest_size=8), set[str]()
        for record in records:
            if record.shape is None:
                continue
            corrected, mentions = was_corrected(record), record.mentions
            outline.fields = record.shape.fields
            outline.corrected |= corrected
            if len(mentions) > 1 and not outline.nested:
                outline.nested = any(run[1:] for run in overlapping_runs(set(record.places)))
            identity.update(record.text.encode() + b"\xff")
            for mention in mentions:
                outline.most_labels = max(outline.most_labels, len(mention.labels))
                outline.names[mention.text] += 1
                for name in mention.labels:
                    outline.types[name] += 1
            for mention in restored(record).mentions if corrected else mentions:
                given_types.update(mention.labels)
        identity.update("\0".join(sorted(given_types)).encode())
        outline.id = identity.hexdigest()
        return outline


@dataclass
class Review:
    outline: Outline
    queue: list[tuple[Item, float]]
    """Each with the probability of its being drawn."""
    surveyed: int
    edits: EditPatterns
    names: list[Group]
    noise: TypeNoise
    margins: Margins
    sample: list[Mention]
    """Labelled mentions, drawn evenly."""
    types: list[str]
    """The data's, the commonest first, and then the model's."""
    parents: dict[str, list[str]]
    points: list[Point] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "mention" if isinstance(self.queue[0][0], MentionItem) else "sentence"


def survey(
    items: Iterable[Item], outline: Outline, size: int, seed: int, known: Iterable[str] = ()
) -> Review:
    """`known` are the model's types, if there is a model."""
    queue, sample = Queue[Item](size, seed), Reservoir[Mention](POINTS, random.Random(seed))
    edits, names = EditPatterns(seed), NamePatterns(outline.names, seed)
    noise, margins = TypeNoise(), Margins()
    scored, parents, surveyed = set(known), dict[str, list[str]](), 0
    for item in items:
        surveyed += 1
        edits.add(item)
        noise.add(item)
        scored.update(span.type for edit in item.edits for span in (*edit.before, *edit.after))
        if isinstance(item, MentionItem):
            note, shown = item.note, item.mention.text
            margins.add(item)
            scored.update(note.get("scores", ()))
            parents |= (note.get("trusted") or note.get("fit", {})).get("parents", {})
            if item.mention.labels:
                sample.offer(item.mention)
        else:
            shown = item.sentence.text
            names.add(item)
        if shown.strip() and not item.checked:
            queue.offer(item, worth(item))
    # Copies of an item need one decision.
    drawn = list({item.key(): (item, chance) for item, chance in queue.draw(likeness)}.values())
    if not drawn:
        raise InputError("the input has nothing left to review.")
    types = [name for name, _ in outline.types.most_common()]
    types += sorted(scored.difference(types))
    return Review(
        outline,
        drawn,
        surveyed,
        edits,
        names.groups(),
        noise,
        margins,
        sample.items,
        types,
        parents,
    )
