"""Running the torch model on prompts, and its weights on disk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_file
from torch import Tensor

from cppt_cli.judge.arrays import Floats
from cppt_cli.models.card import Card
from cppt_cli.models.folder import TORCH_WEIGHTS
from cppt_cli.neural.coprediction.model import CoPredictor
from cppt_cli.neural.training.backbone import build_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.replay import Pass, Replayed, can_replay
from cppt_cli.neural.training.workers import workers
from cppt_cli.scoring.batching import (
    Network,
    Outputs,
    Start,
    equal_length_batches,
    in_order,
    rounded_up,
    stack,
)
from cppt_cli.scoring.prompt import Prompt

_REPLAY_STEP = 8
"""Each shape is recorded apart, so lengths are padded to a multiple of this."""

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
        self._replays = device.name == "cuda" and can_replay(model.backbone)
        self._step = _REPLAY_STEP if self._replays else 1
        self._learning_pass: Pass | None = None

    def forward(self, prompts: Sequence[Prompt], batch: Sequence[int]) -> Sequence[Tensor]:
        """Logits and features to learn from."""
        inputs = self._inputs(prompts, batch)
        if self._learning_pass:
            return self._learning_pass(*inputs)
        return self._pass(self.model, *inputs)

    @contextmanager
    def running(self) -> Iterator[Start]:
        if self.device.name == "cuda":
            run = partial(self._pass, self.model)
            yield partial(self._start_on_card, Replayed(run) if self._replays else run)
            return

        def start(prompts: Sequence[Prompt]) -> Callable[[], Outputs]:
            batches = self._batches(prompts)
            return partial(in_order, batches, each(partial(self._run, prompts), batches))

        with workers(self.model, self.device) as each:
            yield start

    def _run(self, prompts: Sequence[Prompt], model: CoPredictor, batch: list[int]) -> list[Floats]:
        outputs = self._pass(model, *self._inputs(prompts, self._filled(prompts, batch)))
        return [part[: len(batch)].float().cpu().numpy() for part in outputs]

    @torch.no_grad()
    def _start_on_card(self, run: Pass, prompts: Sequence[Prompt]) -> Callable[[], Outputs]:
        """The card works through its queue alone. A thread would only wait for Python's lock."""
        self.model.eval()
        batches, results = self._batches(prompts), []
        for batch in batches:
            with self.device.autocast():
                outputs = run(*self._inputs(prompts, self._filled(prompts, batch)))
            results.append([part[: len(batch)].clone() for part in outputs])
        order = self.device.send(torch.from_numpy(np.argsort(np.concatenate(batches))))
        parts = (torch.cat(part)[order] for part in zip(*results, strict=True))
        arriving = [part.to("cpu", non_blocking=True) for part in parts]
        arrived = torch.cuda.current_stream().record_event()

        def wait() -> Outputs:
            arrived.synchronize()
            return Outputs(*(part.numpy() for part in arriving))

        return wait

    def _batches(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        return equal_length_batches(prompts, self.device.batch_tokens, self._step)

    def _filled(self, prompts: Sequence[Prompt], batch: list[int]) -> list[int]:
        """Kernels round differently at different sizes, so a length always gets one size."""
        if not (self.batch_invariant or self._replays):
            return batch
        rows = self.device.batch_tokens // rounded_up(len(prompts[batch[0]].ids), self._step)
        return batch + batch[:1] * (rows - len(batch))

    def _inputs(self, prompts: Sequence[Prompt], batch: Sequence[int]) -> list[Tensor]:
        """Ids, roles and, if all are cached, the frozen layers' output."""
        inputs = [torch.from_numpy(part) for part in stack(prompts, batch, self._step)]
        found = [self.states(prompts[index]) for index in batch] if self.states else []
        if len(cached := [states for states in found if states is not None]) == len(batch):
            inputs.append(torch.zeros(*inputs[0].shape, cached[0].shape[1]))
            for row, states in zip(inputs[-1], cached, strict=True):
                row[: len(states)] = states
        return [*map(self.device.send, inputs)]

    def _pass(
        self, model: CoPredictor, ids: Tensor, roles: Tensor, states: Tensor | None = None
    ) -> Sequence[Tensor]:
        present = roles >= 0
        if self._replays:
            return model(ids, roles, states, present[:, None, None])
        return model(ids, roles, states, None if present.all() else present)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Inside the block, the weights that learn must stay the same ones."""
        if self.device.name == "cpu":
            # The fused kernel's backward pass is three times as slow on prompts this short.
            self.model.backbone.set_attn_implementation("eager")
        if self._replays:
            weights = [weight for weight in self.model.parameters() if weight.requires_grad]
            self._learning_pass = Replayed(partial(self._pass, self.model), weights)
        try:
            yield
        finally:
            self._learning_pass = None

    def save(self, folder: Path) -> None:
        # safetensors' save_model lists tied weights in an order that changes from run to run.
        untied = {id(w): (name, w) for name, w in self.model.state_dict(keep_vars=True).items()}
        save_file(
            {name: w.detach().contiguous() for name, w in untied.values()}, folder / TORCH_WEIGHTS
        )


def load_network(folder: Path, card: Card, wanted_device: str | None) -> TorchNetwork:
    """With no device, the weights stay on the CPU in fp32."""
    device = Device.choose(wanted_device) if wanted_device else Device("cpu", torch.float32)
    backbone = build_backbone(card.backbone).float()
    model = CoPredictor(backbone, len(card.types), card.template, card.frozen)
    load_model(model, folder / TORCH_WEIGHTS)
    device.narrow(model.eval().requires_grad_(False).to(device.name))
    return TorchNetwork(model, device)
