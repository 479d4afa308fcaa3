"""Between text and a generative model's tokens, such that text never acts as a control token."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tokenizers import Encoding, Tokenizer

from cppt_cli.extract.locating import UNKNOWN

_SLOT = "SLOTFORTHEQUESTION"


@dataclass(frozen=True)
class Frame:
    """The ids round a question, and those with a meaning of their own."""

    opening: list[int]
    closing: list[int]
    ends: list[int]
    """Any of them ends an answer; the first is the one that is taught."""
    unknown: int | None


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, frame: Frame) -> None:
        self.tokenizer, self.frame = tokenizer, frame
        tokenizer.no_padding()
        tokenizer.no_truncation()
        added = (token.content for token in tokenizer.get_added_tokens_decoder().values())
        controls = [re.escape(token) for token in added if token[0] in "<[" and len(token) > 2]
        self._control = re.compile(f"(?=(?:{'|'.join(controls) or '(?!)'}))(.)")

    @classmethod
    def of(cls, loaded: Any, seq2seq: bool, ends: Sequence[int]) -> Vocabulary:
        """From a transformers tokenizer."""
        tokenizer = Tokenizer.from_str(loaded.backend_tokenizer.to_str())
        if loaded.chat_template and not seq2seq:
            chat = [{"role": "user", "content": _SLOT}]
            framed = loaded.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            opening, closing = (
                loaded.encode(part, add_special_tokens=False) for part in framed.split(_SLOT)
            )
        else:
            marked = loaded("a", return_special_tokens_mask=True)
            ids, special = marked["input_ids"], marked["special_tokens_mask"]
            opening = ids[: special.index(0)]
            cue = loaded.encode("\nAnswer:\n", add_special_tokens=False)
            closing = ids[len(ids) - special[::-1].index(0) :] if seq2seq else cue
        ends = [end for end in dict.fromkeys([loaded.eos_token_id, *ends]) if end is not None]
        # Byte-level tokenizers have no unknown token, and name another one in its place.
        unknown = (
            None if loaded.unk_token_id in (*ends, loaded.bos_token_id) else loaded.unk_token_id
        )
        return cls(tokenizer, Frame(opening, closing, ends, unknown))

    def inert(self, text: str) -> str:
        """A space goes into each control token: T5 would find </s> even if told not to."""
        return self._control.sub(r"\1 ", text)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        inert = list(map(self.inert, texts))
        return [one.ids for one in self.tokenizer.encode_batch(inert, add_special_tokens=False)]

    def questions(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*self.frame.opening, *ids, *self.frame.closing] for ids in self.encode(texts)]

    def answers(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, self.frame.ends[0]] for ids in self.encode(texts)]

    def encoding(self, text: str) -> Encoding:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def decode(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(ids, skip_special_tokens=False)
        if self.frame.unknown is None:
            return text
        return text.replace(str(self.tokenizer.id_to_token(self.frame.unknown)), UNKNOWN)
