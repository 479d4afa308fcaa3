"""Sentences in the tiny backbone's words, annotated in two conventions."""

import random

from conftest import CUES, FILLER

PEOPLE, PLACES = (CUES[name][1].split() for name in ("/person", "/place"))
QUICK = ("--layers", 2, "--epochs", 6, "--learning-rate", 5e-3, "--device", "cpu")
_FILLER = [word for word in FILLER if word != "the"]


def sentences(count, seed=0, article=False, names=("person", "place")):
    """With `article`, a place's span includes the "the" before it."""
    chance, records = random.Random(seed), []
    for _ in range(count):
        lead, middle = (" ".join(chance.choices(_FILLER, k=chance.randint(1, 3))) for _ in "ab")
        person, place = chance.choice(PEOPLE), chance.choice(PLACES)
        verb, place = chance.choice(["visit", "near"]), chance.choice(["the ", ""]) + place
        text = f"{lead} {person} {middle} {verb} {place} ."
        place = place if article else place.removeprefix("the ")
        starts = len(lead) + 1, len(text) - 2 - len(place)
        spans = [
            {"start": start, "end": start + len(word), "label": name}
            for start, word, name in zip(starts, (person, place), names, strict=True)
        ]
        records.append({"text": text, "spans": spans, "verb": verb})
    return records


def with_triples(records):
    def triple(record):
        subject, object = (record["text"][s["start"] : s["end"]] for s in record["spans"])
        return {"subject": subject, "relation": record["verb"], "object": object}

    return [{"text": record["text"], "triples": [triple(record)]} for record in records]
