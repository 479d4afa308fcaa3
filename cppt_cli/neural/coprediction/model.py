"""The co-prediction model: a masked language model, a soft prompt and a soft verbalizer."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from cppt_cli.errors import InputError
from cppt_cli.models.template import Template
from cppt_cli.neural.training.stack import Stack
from cppt_cli.scoring.prompt import FIRST_SOFT, MENTION, NMASK, PMASK, PromptEncoder

# In a BERT-like layer, positions no longer see each other after this module.
_AFTER_ATTENTION = ("attention.output.LayerNorm", "sa_layer_norm")


class CoPredictor(nn.Module):
    """Works on any masked language model, by hooks on its layers and its decoder.

    `frozen` lower layers do not learn, so their output can be cached. The soft tokens and the
    masks then learn through `prompt_offsets`, which are added above those layers.
    """

    def __init__(
        self, backbone: PreTrainedModel, types: int, template: Template, frozen: int
    ) -> None:
        super().__init__()
        self.backbone, self.masks, self._negated = backbone, template.masks, template.negated
        self._stack = Stack.of(backbone)
        self.frozen = frozen if self._stack else 0
        self.tap = self.frozen or len(self.layers) * 2 // 3
        if not isinstance(self.decoder, nn.Linear):
            raise InputError("the backbone has no vocabulary layer to verbalize with. Use another.")
        slots = NMASK + 1 - FIRST_SOFT
        self.prompt_embeddings = nn.Parameter(torch.zeros(slots, self.embeddings.embedding_dim))
        self.prompt_offsets = nn.Parameter(torch.zeros(slots, backbone.config.hidden_size))
        self.verbalizer = nn.Parameter(torch.zeros(types, self.decoder.in_features))
        self.bias = nn.Parameter(torch.zeros(self.masks, types))
        self.dropout = nn.Dropout(0.0)

    @property
    def layers(self) -> nn.ModuleList:
        return self._stack.layers if self._stack else nn.ModuleList()

    @property
    def embeddings(self) -> Any:
        return self.backbone.get_input_embeddings()

    @property
    def decoder(self) -> Any:
        return self.backbone.get_output_embeddings()

    @torch.no_grad()
    def initialise(self, encoder: PromptEncoder, words: Sequence[str]) -> None:
        """Masks start as [MASK], soft tokens at random round punctuation, types as words."""
        table, template = self.embeddings.weight, encoder.template
        # Frozen layers read a neutral mark better than an arbitrary vector or a separator.
        marks = [(ids or [template.filler])[-1] for ids in encoder.tokenize([".", ","])]
        start = table[[*marks, template.mask, template.mask]].clone()
        # It is the same for every seed, so that their fits can share the frozen layers' output.
        noise = torch.randn(2, table.shape[1], generator=torch.Generator().manual_seed(0))
        start[:2] += noise * table.std() / 4
        self.prompt_embeddings.copy_(start)
        for row, ids in zip(self.verbalizer, encoder.tokenize(words), strict=True):
            row.copy_(self.decoder.weight[ids or [template.filler]].mean(0))

    def choose_trainable(self) -> None:
        self.requires_grad_(True)
        self.decoder.requires_grad_(False)
        if self.frozen:
            base = self.backbone.base_model
            for part in (base, self.prompt_embeddings):
                part.requires_grad_(False)
            self.layers[self.frozen :].requires_grad_(True)
        else:
            self.embeddings.requires_grad_(True)

    def forward(
        self, ids: Tensor, roles: Tensor, states: Tensor | None = None, padded: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Logits [rows, masks, types] (equations 2 and 3) and features [rows, 2 × width].

        `ids` and `roles` are [rows, length], -1 where `padded`. `states` [rows, length, width]
        are the frozen layers' output, if it is cached.
        """
        embedded = self.embed(ids, roles)
        tapped = [embedded]

        def enter(layer: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
            hidden = args[0] if states is None else states
            tapped.append(hidden)
            if self.frozen:
                hidden = self.dropout(hidden)
            return (hidden + _at_slots(self.prompt_offsets, roles), *args[1:])

        with ExitStack() as stack:
            if self.layers:
                stack.enter_context(self.layers[self.tap].register_forward_pre_hook(enter))
            if states is not None:
                assert self._stack
                stack.enter_context(self._stack.only_from(self.frozen))
            at = torch.stack([(roles == PMASK + m).int().argmax(1) for m in range(self.masks)], 1)
            inputs = embedded if self.frozen else self.dropout(embedded)
            words = self.read_out(inputs, at, (roles >= 0) if padded else None)
        # The logits are computed in full precision: bf16 has steps of 0.06 at their size.
        with torch.autocast(ids.device.type, enabled=False):
            words = words.to(self.verbalizer.dtype)
            logits = words @ self.verbalizer.T + self.bias
            if self._negated:
                logits = torch.cat([logits[:, :1], -logits[:, 1:]], 1)
            mention = mean_where(tapped[-1].to(words.dtype), roles == MENTION)
        return logits, torch.cat([mention, words[:, 0]], 1)

    def embed(self, ids: Tensor, roles: Tensor) -> Tensor:
        is_slot = (roles >= FIRST_SOFT).unsqueeze(-1)
        text = self.embeddings(ids.clamp(min=0))
        return torch.where(is_slot, _at_slots(self.prompt_embeddings, roles), text)

    def read_out(self, embedded: Tensor, at: Tensor, attention: Tensor | None = None) -> Tensor:
        """What the backbone's head would give its decoder at the positions `at` [rows, k]."""

        def narrow(module: nn.Module, args: Any, output: Any) -> Any:
            if isinstance(output, Tensor):
                return pick(output, at)
            output.last_hidden_state = pick(output.last_hidden_state, at)
            return output

        last = dict(self.layers[-1].named_modules()) if self.layers else {}
        point = next((last[name] for name in _AFTER_ATTENTION if name in last), None)
        with (
            (point or self.backbone.base_model).register_forward_hook(narrow),
            self._without_decoder() as reached,
        ):
            self.backbone(inputs_embeds=embedded, attention_mask=attention)
        return reached[0]

    def hidden_states(self, ids: Tensor, roles: Tensor) -> tuple[Sequence[Tensor], Tensor]:
        """The input to every layer, the last one's output, and the head's output at [PMASK]."""
        outputs: list[Any] = []
        at = (roles == PMASK).int().argmax(1, keepdim=True)

        def keep(module: nn.Module, args: Any, output: Any) -> Any:
            outputs.extend(output.hidden_states)
            output.last_hidden_state = pick(output.last_hidden_state, at)
            return output

        with (
            self.backbone.base_model.register_forward_hook(keep),
            self._without_decoder() as reached,
        ):
            self.backbone(inputs_embeds=self.embed(ids, roles), output_hidden_states=True)
        return outputs, reached[0][:, 0]

    def lower_layers(self, share: float) -> AbstractContextManager[None]:
        """Inside the block a pass ends at this share of the depth, where the backbone allows."""
        stack = self._stack
        return stack.only_from(0, round(len(self.layers) * share)) if stack else nullcontext()

    def frozen_states(self, ids: Tensor, roles: Tensor) -> Tensor:
        """The output of the frozen layers, [rows, length, width]."""
        assert self._stack
        forward = partial(self.backbone, inputs_embeds=self.embed(ids, roles))
        return self._stack.input_of(self.frozen, forward)

    @contextmanager
    def _without_decoder(self) -> Iterator[list[Tensor]]:
        """Collects the decoder's input, and skips its product with the whole vocabulary."""
        reached: list[Tensor] = []

        def collect(words: Tensor) -> Tensor:
            reached.append(words)
            return words[..., :1]

        self.decoder.forward = collect
        try:
            yield reached
        finally:
            del self.decoder.forward


def pick(hidden: Tensor, at: Tensor) -> Tensor:
    """[rows, length, width] at the positions [rows, k]."""
    return hidden.gather(1, at.unsqueeze(-1).expand(-1, -1, hidden.shape[-1]))


def mean_where(hidden: Tensor, chosen: Tensor) -> Tensor:
    weights = chosen.to(hidden.dtype).unsqueeze(-1)
    return (hidden * weights).sum(1) / weights.sum(1)


def _at_slots(table: Tensor, roles: Tensor) -> Tensor:
    """The table's row for each soft token and mask, and zeros elsewhere."""
    return F.embedding((roles - FIRST_SOFT + 1).clamp(min=0), F.pad(table, (0, 0, 1, 0)))
