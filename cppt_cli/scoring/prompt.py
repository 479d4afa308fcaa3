"""Mentions as token ids. The same encoder serves torch and ONNX."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cppt_cli.errors import InputError
from cppt_cli.models.template import Template
from cppt_cli.records.mention import Mention

# The role of each position. Those from FIRST_SOFT up have trainable embeddings.
TEXT, MENTION, FIRST_SOFT, SECOND_SOFT, PMASK, NMASK = range(6)

_MENTION_TOKENS = 24
_TOKENS_PER_WORD = 2
_CHARACTERS_PER_WORD = 30
_PTB = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_PTB |= {"``": '"', "''": '"'}
_PTB_ESCAPE = re.compile("|".join(_PTB))
SHOUTING = re.compile(r"\b(?:[A-Z]{2,3} ){0,3}[A-Z]{4,}\b(?: [A-Z]{2,}\b)*")

Ids = NDArray[np.int32]


class Prompt(NamedTuple):
    ids: Ids
    roles: NDArray[np.int8]

    @property
    def key(self) -> bytes:
        return self.ids.tobytes() + self.roles.tobytes()


class Pieces(NamedTuple):
    left: list[int]
    mention: list[int]
    right: list[int]


class PromptEncoder:
    def __init__(self, tokenizer_json: str, template: Template) -> None:
        self.tokenizer_json, self.template = tokenizer_json, template
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        # A unigram vocabulary can still spell its own special tokens out of plain text.
        self._reserved = {template.mask, *template.opening, *template.closing}
        self._belongs, rather, self._other, self._stop = self.tokenize(
            ["belongs to", "rather than", "and any other", "."]
        )
        self._masks = [([template.mask], PMASK)]
        if template.masks == 2:
            self._masks += [(rather, TEXT), ([template.mask], NMASK)]
        fixed = len(self.co_prediction(Pieces([], [], [])).ids) + len(self._other)
        room = template.max_length - fixed
        if room < 4:
            raise InputError("the backbone's inputs are too short for the prompt. Use another.")
        self._mention_tokens = min(_MENTION_TOKENS, room // 4)
        self._side_tokens = min(
            _TOKENS_PER_WORD * template.context, room // 2 - self._mention_tokens
        )

    def without_budget(self) -> PromptEncoder:
        """One that keeps all the words of the template's context."""
        if not self.template.budget:
            return self
        return PromptEncoder(self.tokenizer_json, replace(self.template, budget=0))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        # The space makes byte-level vocabularies see the start of a word.
        spaced = [f" {text}" if text else "" for text in texts]
        encoded = self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        reserved, filler = self._reserved, self.template.filler
        return [
            ids if reserved.isdisjoint(ids) else [filler if i in reserved else i for i in ids]
            for ids in (each.ids for each in encoded)
        ]

    def pieces(self, mentions: Sequence[Mention]) -> list[Pieces]:
        """Each mention with the context that fits round it."""
        texts = [text for mention in mentions for text in self._texts(mention)]
        ids = self.tokenize(_natural("\n".join(texts)).split("\n")) if texts else []
        return [*map(self._fitted, ids[::3], ids[1::3], ids[2::3], strict=True)]

    def _fitted(self, left: list[int], name: list[int], right: list[int]) -> Pieces:
        """Each side has half of the budget, and what the other leaves."""
        side = self._side_tokens
        budget = self.template.budget or 2 * side
        before = min(len(left), side, max(budget // 2, budget - len(right)))
        return Pieces(
            left[len(left) - before :],
            name[: self._mention_tokens] or [self.template.filler],
            right[: min(side, budget - before)],
        )

    def _texts(self, mention: Mention) -> list[str]:
        words, sentence = self.template.context, mention.sentence
        reach = words * _CHARACTERS_PER_WORD
        left = sentence[max(mention.start - reach, 0) : mention.start].rsplit(None, words)[-words:]
        name = mention.text[: _MENTION_TOKENS * _CHARACTERS_PER_WORD].split()
        right = sentence[mention.end : mention.end + reach].split(None, words)[:words]
        return [" ".join(left), " ".join(name), " ".join(right)]

    def encode(self, mentions: Sequence[Mention]) -> list[Prompt]:
        prompt = self.brief if self.template.brief else self.co_prediction
        return [*map(prompt, self.pieces(mentions))]

    def co_prediction(self, pieces: Pieces) -> Prompt:
        """Equation 1: context [P] mention belongs to [PMASK] rather than [NMASK]."""
        filler = [self.template.filler]
        return self._join(
            (pieces.left, TEXT),
            (pieces.mention, MENTION),
            (pieces.right, TEXT),
            (filler, FIRST_SOFT),
            (filler, SECOND_SOFT),
            (pieces.mention + self._belongs, TEXT),
            *self._masks,
            (self._stop, TEXT),
        )

    def brief(self, pieces: Pieces) -> Prompt:
        mask = [self.template.mask]
        return self._join(
            (pieces.left, TEXT),
            (mask, PMASK),
            (pieces.mention, MENTION),
            (mask * (self.template.masks - 1), NMASK),
            (pieces.right, TEXT),
        )

    def hypernym(self, pieces: Pieces) -> Prompt:
        """ "... mention and any other [MASK] ...", which an untrained backbone can answer."""
        return self._join(
            (pieces.left, TEXT),
            (pieces.mention, MENTION),
            (self._other, TEXT),
            ([self.template.mask], PMASK),
            (pieces.right, TEXT),
        )

    def nameless(self, pieces: Pieces) -> Prompt:
        """The context alone: it cannot repeat a mistake that is tied to the name."""
        return self._join((pieces.left, TEXT), ([self.template.mask], PMASK), (pieces.right, TEXT))

    def _join(self, *parts: tuple[list[int], int]) -> Prompt:
        ids: list[int] = []
        roles: list[int] = []
        for part, role in ((self.template.opening, TEXT), *parts, (self.template.closing, TEXT)):
            ids += part
            roles += [role] * len(part)
        return Prompt(np.array(ids, np.int32), np.array(roles, np.int8))


def _natural(text: str) -> str:
    """Undo Treebank escapes and headline capitals, which backbones rarely saw."""
    text = _PTB_ESCAPE.sub(lambda found: _PTB[found[0]], text)
    return SHOUTING.sub(lambda found: found[0].title(), text)
