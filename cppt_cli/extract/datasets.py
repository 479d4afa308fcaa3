"""Named datasets of documents, with shared type names, and seeded samples of them.

`Document` and `Span` are in records/documents.py, and `Triple` in records/triples.py.
"""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

from cppt_cli.errors import InputError
from cppt_cli.extract.type_map import TypeMap
from cppt_cli.formats.files import read_records
from cppt_cli.records.documents import Document, Task, documents_of
from cppt_cli.records.problems import did_you_mean, shown
from cppt_cli.records.source import STDIN, display_name
from cppt_cli.records.stream import DEFAULTS, ReadOptions

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Dataset:
    name: str
    train: list[Document]
    test: list[Document]


@dataclass(frozen=True)
class Sources:
    """Where the datasets are, and how to read them."""

    files: Mapping[str, str]
    """By dataset name, in the order given."""
    type_map: TypeMap = field(default_factory=TypeMap)
    read: ReadOptions = DEFAULTS

    def documents(self, name: str, path: str | None = None) -> list[Document]:
        """All of a dataset's file, or of another file in its convention, with types mapped."""
        path = path or self.files[name]
        found = documents_of(read_records([path], self.read))
        if not found:
            raise InputError(f"{display_name(path)}: there are no records. Give a labelled file.")
        names = self.type_map.of(name)
        return [renamed(document, names) for document in found] if names else found

    def load(self) -> dict[str, list[Document]]:
        if list(self.files.values()).count(STDIN) > 1:
            raise InputError("only one dataset can come from stdin. Name a file for the others.")
        return {name: self.documents(name) for name in self.files}

    def split(
        self,
        tests: Mapping[str, str],
        train_size: int | None = None,
        test_size: int | None = None,
        seed: int = 0,
    ) -> list[Dataset]:
        """Sampled training and test parts. Without a file in `tests`, a fifth is held out."""
        for name in tests.keys() - self.files.keys():
            hint = did_you_mean(name, self.files) or f" Use one of: {', '.join(self.files)}."
            raise InputError(f"--test: no dataset is named {shown(name)}.{hint}")
        datasets = []
        for name, train in self.load().items():
            if name in tests:
                test = self.documents(name, tests[name])
            else:
                train, test = hold_out(train, _TEST_SHARE, seed)
            parts = subsample(train, train_size, seed), subsample(test, test_size, seed)
            datasets.append(Dataset(name, *parts))
        return datasets


def renamed(document: Document, names: Mapping[str, str | None]) -> Document:
    """Types that `names` lacks stay as they are; those it maps to None go."""
    spans = (s._replace(type=new) for s in document.spans if (new := names.get(s.type, s.type)))
    triples = (
        t._replace(relation=new)
        for t in document.triples
        if (new := names.get(t.relation, t.relation))
    )
    return replace(
        document, spans=tuple(dict.fromkeys(spans)), triples=tuple(dict.fromkeys(triples))
    )


def only_types(documents: Iterable[Document], types: Collection[str]) -> list[Document]:
    return [
        replace(
            document,
            spans=tuple(span for span in document.spans if span.type in types),
            triples=tuple(triple for triple in document.triples if triple.relation in types),
        )
        for document in documents
    ]


def types_of(documents: Iterable[Document], task: Task) -> list[str]:
    """The commonest first."""
    counts = Counter(name for document in documents for _, name in document.items(task))
    return sorted(counts, key=lambda name: (-counts[name], name))


def choose_task(wanted: Task | None, datasets: Iterable[Sequence[Document]]) -> Task:
    """Unless told: relations if every dataset has triples, or if none has spans."""
    has = [(any(d.triples for d in own), any(d.spans for d in own)) for own in datasets]
    triples, spans = zip(*has, strict=True)
    relations = all(triples) or (any(triples) and not any(spans))
    return wanted or ("relations" if relations else "entities")


def subsample[Thing](things: Sequence[Thing], size: int | None, seed: int) -> list[Thing]:
    """In the given order. With one seed, a smaller sample is part of a larger one."""
    order = list(range(len(things)))
    random.Random(seed).shuffle(order)
    return [things[index] for index in sorted(order[:size])]


def hold_out(
    documents: Sequence[Document], share: float, seed: int, most: int | None = None
) -> tuple[list[Document], list[Document]]:
    """The rest, and `share` of the texts or `most` of them. Copies of a text stay together."""
    from cppt_cli.models.sampling import held_out

    apart = held_out((document.text for document in documents), seed, share, most, fewest=1)
    return list(compress(documents, ~apart)), list(compress(documents, apart))
