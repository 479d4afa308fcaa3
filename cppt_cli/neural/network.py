"""Running the torch model on prompts, and its weights on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_model, save_file
from torch import Tensor

from cppt_cli.denoise.batching import Floats, Outputs, equal_length_batches, in_order, stack
from cppt_cli.denoise.folder import TORCH_WEIGHTS, Card
from cppt_cli.denoise.prompt import Prompt
from cppt_cli.neural.backbone import build_backbone
from cppt_cli.neural.device import Device
from cppt_cli.neural.model import CoPredictor
from cppt_cli.neural.workers import mapped

States = Callable[[Prompt], Tensor | None]
"""Looks up the frozen layers' output for a prompt, [length, width]."""


class TorchNetwork:
    def __init__(
        self, model: CoPredictor, device: Device, states: States | None = None, steady: bool = True
    ) -> None:
        """`steady` makes a prompt's result the same in any company, for a little more work."""
        self.model, self.device, self.states, self.steady = model, device, states, steady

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

    def __call__(self, prompts: Sequence[Prompt]) -> Outputs:
        def work(model: CoPredictor, batch: list[int]) -> list[Floats]:
            # Kernels round differently at different sizes, so a length always gets one size.
            rows = self.device.batch_tokens // len(prompts[batch[0]].ids)
            full = batch + batch[:1] * (rows - len(batch)) if self.steady else batch
            outputs = self.forward(model, prompts, full)
            return [part[: len(batch)].float().cpu().numpy() for part in outputs]

        batches = equal_length_batches(prompts, self.device.batch_tokens)
        with mapped(self.model, self.device, work, batches) as results:
            return in_order(batches, results)

    def save(self, folder: Path) -> None:
        # safetensors' save_model lists tied weights in an order that changes from run to run.
        untied = {id(w): (name, w) for name, w in self.model.state_dict(keep_vars=True).items()}
        save_file(
            {name: w.detach().contiguous() for name, w in untied.values()}, folder / TORCH_WEIGHTS
        )


def as_tensors(prompts: Sequence[Prompt], batch: Sequence[int], device: Device) -> list[Tensor]:
    return [torch.from_numpy(part).to(device.name) for part in stack(prompts, batch)]


def load_weights(folder: Path, card: Card) -> CoPredictor:
    """The saved model in fp32, on the CPU."""
    backbone = build_backbone(card.backbone).float()
    model = CoPredictor(backbone, len(card.types), card.template.masks, card.frozen)
    load_model(model, folder / TORCH_WEIGHTS)
    return model.eval().requires_grad_(False)


def load_network(folder: Path, card: Card, wanted_device: str) -> TorchNetwork:
    device = Device.choose(wanted_device)
    model = load_weights(folder, card).to(device.name)
    device.narrow(model)
    return TorchNetwork(model, device)
