"""Running the torch model on prompts, and its weights on disk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_model, save_file
from torch import Tensor

from cppt_cli.judge.arrays import Floats
from cppt_cli.models.card import Card
from cppt_cli.models.folder import TORCH_WEIGHTS
from cppt_cli.neural.coprediction.model import CoPredictor
from cppt_cli.neural.training.backbone import build_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.workers import workers
from cppt_cli.scoring.batching import (
    Network,
    Outputs,
    Start,
    equal_length_batches,
    in_order,
    stack,
)
from cppt_cli.scoring.prompt import Prompt

States = Callable[[Prompt], Tensor | None]
"""Looks up the frozen layers' output for a prompt, [length, width]."""


class TorchNetwork(Network):
    def __init__(
        self,
        model: CoPredictor,
        device: Device,
        states: States | None = None,
        batch_invariant: bool = True,
    ) -> None:
        """`batch_invariant` makes a prompt's result the same in any batch, at a small cost."""
        self.model, self.device, self.states, self.batch_invariant = (
            model,
            device,
            states,
            batch_invariant,
        )

    def forward(
        self, model: CoPredictor, prompts: Sequence[Prompt], batch: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        ids, roles = as_tensors(prompts, batch, self.device)
        padded = len({len(prompts[index].ids) for index in batch}) > 1
        found = [self.states(prompts[index]) for index in batch] if self.states else [None]
        cached = [states for states in found if states is not None]
        states = None
        if len(cached) == len(batch):
            states = torch.nn.utils.rnn.pad_sequence(cached, batch_first=True)
            states = states.to(self.device.name, torch.float32)
        return model(ids, roles, states, padded)

    @contextmanager
    def running(self) -> Iterator[Start]:
        def start(prompts: Sequence[Prompt]) -> Callable[[], Outputs]:
            batches = equal_length_batches(prompts, self.device.batch_tokens)
            return partial(in_order, batches, each(partial(self._run, prompts), batches))

        with workers(self.model, self.device) as each:
            yield start

    def _run(self, prompts: Sequence[Prompt], model: CoPredictor, batch: list[int]) -> list[Floats]:
        # Kernels round differently at different sizes, so a length always gets one size.
        rows = self.device.batch_tokens // len(prompts[batch[0]].ids)
        full = batch + batch[:1] * (rows - len(batch)) if self.batch_invariant else batch
        outputs = self.forward(model, prompts, full)
        return [part[: len(batch)].float().cpu().numpy() for part in outputs]

    def prepare_to_learn(self) -> None:
        if self.device.name == "cpu":
            # The fused kernel's backward pass is three times as slow on prompts this short.
            self.model.backbone.set_attn_implementation("eager")

    def save(self, folder: Path) -> None:
        # safetensors' save_model lists tied weights in an order that changes from run to run.
        untied = {id(w): (name, w) for name, w in self.model.state_dict(keep_vars=True).items()}
        save_file(
            {name: w.detach().contiguous() for name, w in untied.values()}, folder / TORCH_WEIGHTS
        )


def as_tensors(prompts: Sequence[Prompt], batch: Sequence[int], device: Device) -> list[Tensor]:
    return [torch.from_numpy(part).to(device.name) for part in stack(prompts, batch)]


def load_network(folder: Path, card: Card, wanted_device: str | None) -> TorchNetwork:
    """With no device, the weights stay on the CPU in fp32."""
    device = Device.choose(wanted_device) if wanted_device else Device("cpu", torch.float32)
    backbone = build_backbone(card.backbone).float()
    model = CoPredictor(backbone, len(card.types), card.template, card.frozen)
    load_model(model, folder / TORCH_WEIGHTS)
    device.narrow(model.eval().requires_grad_(False).to(device.name))
    return TorchNetwork(model, device)
