"""A fitted model, whichever runtime it uses: it scores and predicts for streams of records."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cppt_cli.errors import InputError
from cppt_cli.judge.judge import Judge
from cppt_cli.judge.storage import load_judge, save_judge
from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.monitor import Monitor
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record
from cppt_cli.records.scores import Note, Scored
from cppt_cli.scoring.batching import Network, Outputs, Start
from cppt_cli.scoring.notes import mention_notes
from cppt_cli.scoring.predictions import Prediction, likely_types, mask_chances
from cppt_cli.scoring.prompt import PromptEncoder
from cppt_cli.scoring.streaming import Pending, streamed, window_limit

_DOUBT = 0.1
"""The suspicion from which a student asks. It is well under what an edit needs."""


@dataclass
class Model:
    card: Card
    encoder: PromptEncoder
    network: Network
    judge: Judge | None
    """None for the one-mask baseline."""
    teacher: Model | None = None
    """It scores the mentions that this model doubts, so that the edits are its own."""

    def outputs(self, mentions: Sequence[Mention]) -> Outputs:
        with self.network.running() as start:
            return self._start(start, mentions)()

    def all_outputs(self, mentions: Sequence[Mention], title: str, monitor: Monitor) -> Outputs:
        size, parts = window_limit(len(self.card.types)), []
        with monitor.progress(title, len(mentions)) as advance:
            for at in range(0, len(mentions), size):
                parts.append(self.outputs(mentions[at : at + size]))
                advance(len(parts[-1].logits))
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))

    def notes(self, mentions: Sequence[Mention]) -> list[Note]:
        return self._notes(mentions, self.outputs(mentions))

    def score(self, records: Iterable[Record]) -> Generator[Scored]:
        self._two_mask_judge()
        return self._stream(records, self._notes)

    def predict(self, records: Iterable[Record]) -> Iterator[tuple[Record, list[Prediction]]]:
        return self._with_whole_context._stream(records, self.predictions)

    @cached_property
    def _with_whole_context(self) -> Model:
        """The budget is there for speed. A tuned backbone predicts better without it."""
        if self.encoder.template.brief:
            return self
        return replace(self, encoder=self.encoder.without_budget())

    def predictions(self, mentions: Sequence[Mention], outputs: Outputs) -> list[Prediction]:
        """Each mask has one vote, and so has the judge. The given labels play no part."""
        chances, threshold = mask_chances(outputs.logits), self.card.details.get("threshold", 0.5)
        if self.judge is None:
            return likely_types(chances, self.card.types, threshold)
        hierarchy, belief = (
            self.judge.hierarchy,
            self.judge(mentions, outputs.features).posteriors.belief,
        )
        chances = (2 * chances[:, self._judged_columns] + belief) / 3
        # A type is at least as likely as any of its subtypes.
        children, ancestors = hierarchy.descents
        np.maximum.at(chances.T, ancestors, chances.T[children])
        return likely_types(chances, hierarchy.types, np.inf if hierarchy.single else threshold)

    def _stream(
        self, records: Iterable[Record], finish: Callable[[Sequence[Mention], Outputs], list[Any]]
    ) -> Generator[tuple[Record, list[Any]]]:
        def begin(mentions: Sequence[Mention]) -> Pending:
            outputs = self._start(start, mentions)
            return lambda: finish(mentions, outputs())

        with self.network.running() as start:
            yield from streamed(records, begin, window_limit(len(self.card.types)))

    def _start(self, start: Start, mentions: Sequence[Mention]) -> Callable[[], Outputs]:
        """Mentions that give the same prompt are run once."""
        prompts = self.encoder.encode(mentions)
        keys = [prompt.key for prompt in prompts]
        distinct = dict(zip(keys, prompts, strict=True))
        row = {key: index for index, key in enumerate(distinct)}
        rows, outputs = [row[key] for key in keys], start(list(distinct.values()))
        if len(distinct) == len(prompts):
            return outputs
        return lambda: Outputs(*(part[rows] for part in outputs()))

    def _notes(self, mentions: Sequence[Mention], outputs: Outputs) -> list[Note]:
        notes = self._own_notes(self.card, mentions, outputs)
        doubted = [row for row, note in enumerate(notes) if note["suspicion"] >= _DOUBT]
        if self.teacher and doubted:
            asked = [mentions[row] for row in doubted]
            answers = self.teacher._own_notes(self.card, asked, self.teacher.outputs(asked))
            for row, answer in zip(doubted, answers, strict=True):
                notes[row] = answer
        return notes

    def _own_notes(self, card: Card, mentions: Sequence[Mention], outputs: Outputs) -> list[Note]:
        logits = outputs.logits[:, :, self._judged_columns]
        return mention_notes(card, self._two_mask_judge(), mentions, logits, outputs.features)

    @cached_property
    def _judged_columns(self) -> list[int]:
        return columns_of(self._two_mask_judge().hierarchy.types, self.card.types)

    def _two_mask_judge(self) -> Judge:
        if self.judge is None:
            raise InputError(
                "this model is the one-mask baseline, which serves `cppt eval` only. "
                "Train one without --single-mask."
            )
        return self.judge

    def write_common(self, target: Path) -> None:
        """The files that torch and ONNX folders share."""
        (target / folder.TOKENIZER).write_text(self.encoder.tokenizer_json, "utf-8")
        if self.judge:
            save_judge(self.judge, target / folder.JUDGE)

    @classmethod
    def open(cls, source: Path, network: Callable[[Card], Network]) -> Model:
        with folder.opened(source, "typing") as card:
            encoder = PromptEncoder((source / folder.TOKENIZER).read_text("utf-8"), card.template)
            judge = load_judge(source / folder.JUDGE) if card.template.masks == 2 else None
            return cls(card, encoder, network(card), judge)


def columns_of(names: Sequence[str], among: Sequence[str]) -> list[int]:
    column = {name: index for index, name in enumerate(among)}
    return [column[name] for name in names]
