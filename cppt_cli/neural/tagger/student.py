"""A small encoder that learns a span model's word vectors, so that the same taggers can read it.

It reads the teacher's tokens. Each starts as the student's own vector for that string, and gains
a linear function of the teacher's, which brings the case and the names that the student lacks.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.monitor import Monitor
from cppt_cli.neural.tagger.encoder import TorchEncoder
from cppt_cli.neural.training.backbone import describe_backbone, weights_digest
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.encoder import load_encoder, padded
from cppt_cli.neural.training.loop import Line, Loop, Schedule, length_batches
from cppt_cli.neural.training.memory import release_memory
from cppt_cli.neural.training.stack import keep_lowest_layers
from cppt_cli.records.sentence import Sentence
from cppt_cli.scoring.windows import Cutter
from cppt_cli.spans import constants
from cppt_cli.spans.corpus import POSITIONS, as_array
from cppt_cli.spans.model import SpanModel
from cppt_cli.spans.reader import Reader
from cppt_cli.spans.vectors import tokens_of_words

_LAYERS = 3
_WORDS, _MOST_EPOCHS = 450_000, 6
_BATCH_TOKENS = 320
_RATE, _TOKEN_RATE, _OUTPUT_RATE = 4e-4, 1e-3, 3e-3
_DIRECT_SCALE = 0.3
_CHECKED_WINDOWS = 100
_ROWS_AT_ONCE = 4096


class StudentNetwork(nn.Module):
    def __init__(self, backbone: PreTrainedModel, tokens: nn.Module, width: int) -> None:
        """`tokens` gives each token's input to the layers, and then a part of its output."""
        super().__init__()
        self.base, self.tokens = backbone.base_model.eval(), tokens
        self._sizes = [_embeddings(backbone).shape[1], width]
        self.output = _zeros(backbone.config.hidden_size, width)

    def forward(self, ids: Tensor, present: Tensor | None = None) -> Tensor:
        """[rows, length, width] for [rows, length]."""
        read, direct = self.tokens(ids).split(self._sizes, -1)
        return self.output(self.base(inputs_embeds=read, attention_mask=present)[0]) + direct


class _Tokens(nn.Module):
    """Neither table learns, so that words outside the sample keep their meaning."""

    def __init__(self, own: Tensor, teachers: Tensor, width: int) -> None:
        super().__init__()
        self.own, self.teachers = map(nn.Embedding.from_pretrained, (own, teachers))
        self.read, self.direct = (_zeros(teachers.shape[1], size) for size in (own.shape[1], width))
        self._scale = float(own.std())

    def forward(self, ids: Tensor) -> Tensor:
        known = self.teachers(ids)
        read = self.own(ids) + self.read(known) * self._scale
        return torch.cat([read, self.direct(known) * _DIRECT_SCALE], -1)

    @torch.no_grad()
    def as_table(self) -> nn.Embedding:
        parts = torch.arange(self.own.num_embeddings).split(_ROWS_AT_ONCE)
        return nn.Embedding.from_pretrained(torch.cat([self(ids) for ids in parts]))


def distill(
    teacher: SpanModel,
    source: Path,
    sentences: Sequence[Sentence],
    held_out: Sequence[Sentence],
    backbone: str,
    device: Device,
    monitor: Monitor,
) -> tuple[SpanModel, StudentNetwork]:
    """`source` is the teacher's folder."""
    release_memory()
    card, seed, theirs = teacher.card, teacher.card.settings["seed"], teacher.reader.cutter
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        base, own = load_encoder(backbone, (sentence.text for sentence in sentences))
        keep_lowest_layers(base, _LAYERS)
        frame, length = theirs.template, min(theirs.template.max_length, own.template.max_length)
        cutter = Cutter(theirs.tokenizer_json, frame.opening, frame.closing, length)
        width = teacher.reader.vectors(sentences[:1])[0].shape[1]
        table = _teachers_table(source, folder.read_card(source))
        tokens = _Tokens(_own_table(base, own, theirs, len(table)), table, width)
        _embeddings(base).requires_grad_(False)
        network = StudentNetwork(base, tokens, width).to(device.name)
    learnt, checks = (_passages(teacher, cutter, some) for some in (sentences, held_out))
    objective = _Imitation(network, teacher, learnt, checks[:_CHECKED_WINDOWS], device, seed)
    release_memory()
    words = sum(len(sentence.words) for sentence in sentences)
    epochs = min(max(round(_WORDS / words), 1), _MOST_EPOCHS)
    schedule = Schedule(epochs, weight_decay=0.01, clip=1.0, seed=seed, warmup=0.03)
    Loop(objective.parameter_groups(), schedule, device, None).run(
        objective, monitor, lambda line: None
    )
    del objective, learnt, checks
    release_memory()
    network.cpu()
    network.tokens = tokens.as_table()
    card = replace(
        card,
        id=weights_digest(network.output.parameters(), card.id),
        template=cutter.template,
        frozen=0,
        backbone=describe_backbone(base) | {"vocab_size": len(table)},
        settings=card.settings | {"student": Path(backbone).name},
        details=card.details
        | {"layers": [base.config.num_hidden_layers], "width": width, "teacher": None},
    )
    reader = Reader(cutter, TorchEncoder(network, width, Device("cpu", torch.float32)), None)
    return replace(teacher, card=card, reader=reader, teacher=None), network


def _teachers_table(source: Path, card: Card) -> Tensor:
    """A standardised vector for each token. The scale of a row in int8 drops out."""

    def is_table(shape: Sequence[int]) -> bool:
        return len(shape) == 2 and shape[0] == card.backbone["vocab_size"] and shape[1] > 1

    with folder.reading(source):
        if card.runtime == "torch":
            with safe_open(source / folder.TORCH_WEIGHTS, "pt") as saved:
                names = saved.keys()
                name = next(one for one in names if is_table(saved.get_slice(one).get_shape()))
                table = saved.get_tensor(name).float()
        else:
            constants = onnx.load(source / folder.ONNX_GRAPH).graph.initializer
            stored = next(one for one in constants if is_table(one.dims))
            table = torch.from_numpy(onnx.numpy_helper.to_array(stored).astype(np.float32))
    table = F.layer_norm(table, table.shape[1:])
    return F.layer_norm(table.sub_(table.mean(0)), table.shape[1:])


def _own_table(base: PreTrainedModel, own: Cutter, theirs: Cutter, count: int) -> Tensor:
    """For each of the teacher's tokens, the mean of the student's vectors for its string."""
    ours, teachers = (Tokenizer.from_str(one.tokenizer_json) for one in (own, theirs))
    ours.no_padding()
    decoded = teachers.decode_batch([[number] for number in range(count)])
    strings = [text.removeprefix("##") for text in decoded]
    pieces = [encoded.ids for encoded in ours.encode_batch(strings, add_special_tokens=False)]
    for token, number in teachers.get_vocab().items():
        # The rest of a word has a vector of its own only where both vocabularies write it alike.
        if token.startswith("##") and (same := ours.token_to_id(token.lower())) is not None:
            pieces[number] = [same]
    for side in ("opening", "closing"):
        for number in getattr(theirs.template, side):
            pieces[number] = getattr(own.template, side)
    starts = torch.tensor([0, *map(len, pieces[:-1])]).cumsum(0)
    flat = torch.tensor([piece for some in pieces for piece in some])
    return F.embedding_bag(flat, _embeddings(base).detach(), starts, mode="mean")


def _embeddings(backbone: PreTrainedModel) -> Tensor:
    return backbone.get_input_embeddings().get_parameter("weight")


def _zeros(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for part in layer.parameters():
        nn.init.zeros_(part)
    return layer


class _Passage(NamedTuple):
    """A window, with what the teacher makes of its words."""

    ids: Tensor
    ranges: Tensor
    """[words, 2]: the first and the past token of each."""
    vectors: Tensor


def _passages(teacher: SpanModel, cutter: Cutter, sentences: Sequence[Sentence]) -> list[_Passage]:
    vectors, passages = teacher.reader.vectors(sentences), []
    places = [as_array(sentence.words) for sentence in sentences]
    for window in cutter.windows([sentence.text for sentence in sentences]):
        words, ranges = tokens_of_words(window, places[window.text])
        if len(words):
            parts = np.array(window.ids), ranges, vectors[window.text][words]
            passages.append(_Passage(*map(torch.from_numpy, parts)))
    return passages


class _Imitation:
    """Of the vectors, which later checks learn from, and of what the taggers make of them."""

    def __init__(
        self,
        network: StudentNetwork,
        teacher: SpanModel,
        passages: Sequence[_Passage],
        checks: Sequence[_Passage],
        device: Device,
        seed: int,
    ) -> None:
        self._network, self._passages, self._checks = network, passages, checks
        self._device, self._seed = device, seed
        self._lengths = [len(passage.ids) for passage in passages]
        self._rows = max(round(_BATCH_TOKENS / np.mean(self._lengths)), 1)
        heads = [*teacher.taggers.robust.heads, *teacher.taggers.held_out.heads]
        heads += teacher.taught.self_trained.heads if teacher.taught else []
        parts = zip(*heads, strict=True)
        self._heads = [torch.from_numpy(np.stack(part)).to(device.name) for part in parts]

    def parameter_groups(self) -> list[dict]:
        network = self._network
        rates = {network.base: _RATE, network.tokens: _TOKEN_RATE, network.output: _OUTPUT_RATE}
        return [
            {"params": [p for p in part.parameters() if p.requires_grad], "lr": rate}
            for part, rate in rates.items()
        ]

    def batches(self, epoch: int) -> list[list[_Passage]]:
        batches = length_batches(self._lengths, self._rows, self._seed, epoch)
        return [[self._passages[at] for at in batch] for batch in batches]

    def loss(self, batch: Sequence[_Passage], step: int) -> Tensor:
        ids, present = padded([passage.ids for passage in batch], self._device)
        wanted, is_word = padded([passage.vectors for passage in batch], self._device)
        ranges = pad_sequence([passage.ranges for passage in batch], True).to(ids.device)
        position = torch.arange(ids.shape[1], device=ids.device)
        within = (position >= ranges[..., :1]) & (position < ranges[..., 1:])
        found = (within / within.sum(-1, keepdim=True).clamp(1)) @ self._network(ids, present)
        found, wanted = found.float(), wanted.float()
        learnt, taught = (self._logits(vectors, is_word) for vectors in (found, wanted))
        in_span = 1 - taught[..., :POSITIONS].softmax(-1)[..., 0]
        tags = _divergence(learnt[..., :POSITIONS], taught[..., :POSITIONS])
        tags = tags + in_span * _divergence(learnt[..., POSITIONS:], taught[..., POSITIONS:])
        return F.mse_loss(found[is_word], wanted[is_word]) + tags.mean()

    @torch.no_grad()
    def evaluate(self, step: int) -> tuple[float, float, Line]:
        starts = range(0, len(self._checks), self._rows)
        losses = [float(self.loss(self._checks[at : at + self._rows], step)) for at in starts]
        return -float(np.mean(losses or [0])), float(np.std(losses or [0])), {}

    def _logits(self, vectors: Tensor, is_word: Tensor) -> Tensor:
        """[heads, words, tags], as `spans.heads` computes them, for [rows, length, width]."""
        near = vectors[..., : constants.NEIGHBOUR_WIDTH] * constants.NEIGHBOUR_WEIGHT
        near = F.pad(near, (0, 0, 1, 1))
        inputs = torch.cat([vectors, near[:, :-2], near[:, 2:]], -1)[is_word]
        hidden, hidden_bias, output, output_bias = self._heads
        logits = (inputs @ hidden + hidden_bias[:, None]).relu() @ output + output_bias[:, None]
        return logits.float()


def _divergence(learnt: Tensor, taught: Tensor) -> Tensor:
    logs = learnt.log_softmax(-1), taught.log_softmax(-1)
    return F.kl_div(*logs, reduction="none", log_target=True).sum(-1)
