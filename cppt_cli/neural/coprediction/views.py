"""What the untuned backbone makes of each mention. No label has spoiled any of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cppt_cli.judge.arrays import Floats
from cppt_cli.judge.constants import HINT_FLOOR, VIEW_WEIGHTS
from cppt_cli.judge.hints import hint_words
from cppt_cli.neural.coprediction.model import CoPredictor, mean_where
from cppt_cli.neural.coprediction.untuned import Untuned, pieces_of
from cppt_cli.scoring.prompt import MENTION, PMASK

_CHUNK = 512
_MIDDLE, _HIGH = 2 / 3, 5 / 6
"""Shares of the backbone's depth."""


class Views(NamedTuple):
    vectors: Floats
    """[mentions, views, width], in the order of VIEW_WEIGHTS."""
    hints: Floats
    """[mentions, types]: the log-probability of each type's words."""


def read_views(start: Untuned, chosen: Sequence[int]) -> Views:
    """Two readings of the chosen mentions, with more context than the tuning can afford."""
    model, encoder = start.network.model, start.encoder.without_budget()
    width, head = model.backbone.config.hidden_size, model.decoder.in_features
    pieces = pieces_of([start.mentions[index] for index in chosen], encoder)
    asked = start.cache.compute(
        "Asking for types", [*map(encoder.hypernym, pieces)], lambda _: head + 4 * width, _hypernym
    )
    nameless = start.cache.compute(
        "Reading contexts", [*map(encoder.nameless, pieces)], lambda _: 2 * width, _nameless
    )
    vectors = torch.empty(len(chosen), len(VIEW_WEIGHTS) * width)
    answers = torch.empty(len(chosen), head)
    for index in range(len(chosen)):
        answers[index], named = asked[index].tensor_split([head])
        vectors[index] = torch.cat([named, nameless[index]])
    return Views(vectors.view(len(chosen), -1, width).numpy(), _hints(start, answers))


def _hypernym(model: CoPredictor, ids: Tensor, roles: Tensor) -> Tensor:
    hidden, answer = model.hidden_states(ids, roles)
    top = hidden[-1].float()
    vectors = [
        mean_where(_at_depth(hidden, _MIDDLE), roles == MENTION),
        mean_where(top, roles == MENTION),
        mean_where(top, roles == PMASK),
        top.mean(1),
    ]
    return torch.cat([answer.float(), *vectors], 1)


def _nameless(model: CoPredictor, ids: Tensor, roles: Tensor) -> Tensor:
    with model.lower_layers(_HIGH):
        hidden, _ = model.hidden_states(ids, roles)
    slot = mean_where(hidden[-1].float(), roles == PMASK)
    return torch.cat([slot, _at_depth(hidden, _MIDDLE / _HIGH).mean(1)], 1)


@torch.inference_mode()
def _hints(start: Untuned, answers: Tensor) -> Floats:
    """From the head's output at the mask. Only words of one token count."""
    encoder, decoder = start.encoder, start.network.model.decoder
    filler = encoder.template.filler
    by_type = [
        sorted({ids[0] for ids in encoder.tokenize([*words]) if len(ids) == 1} - {filler})
        for words in map(hint_words, start.words, start.words.values(), strict=True)
    ]
    ids = torch.tensor([token for tokens in by_type for token in tokens], dtype=torch.long)
    owners = torch.tensor(np.repeat(np.arange(len(by_type)), [*map(len, by_type)]))
    weight, bias = decoder.weight.float(), decoder.bias
    hints = torch.full((len(answers), len(by_type)), HINT_FLOOR)
    for chunk, into in zip(answers.split(_CHUNK), hints.split(_CHUNK), strict=True):
        logits = F.linear(chunk.to(weight.device), weight, bias if bias is None else bias.float())
        into.index_add_(1, owners, logits.softmax(1).cpu()[:, ids])
    return hints.log().numpy()


def _at_depth(hidden: Sequence[Tensor], share: float) -> Tensor:
    return hidden[round((len(hidden) - 1) * share)].float()
