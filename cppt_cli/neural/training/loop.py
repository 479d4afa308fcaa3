"""The one training loop: schedule, evaluation, stopping at the peak, and resuming."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from cppt_cli.errors import CpptError
from cppt_cli.models.folder import naming_a_full_disk
from cppt_cli.monitor import Monitor
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.memory import release_memory
from cppt_cli.neural.training.processes import ALONE, Processes

_EVALUATIONS = 4
"""At least this many in a run, and one an epoch."""
_PATIENCE = 2
_BUCKET_BATCHES = 32
_CHECKPOINT_SECONDS = 60.0

Line = dict[str, Any]


class Objective(Protocol):
    def batches(self, epoch: int) -> Sequence[Any]:
        """The same number in every epoch, and the same batches whenever it is asked."""

    def loss(self, batch: Any, step: int) -> Tensor: ...

    def evaluate(self, step: int) -> tuple[float, float, Line]:
        """A score to maximise, its standard error, and figures to report."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    weight_decay: float
    clip: float
    seed: int
    warmup: float = 0.0
    """The share of the steps over which the rate rises, before it falls to zero."""


def length_batches(lengths: Sequence[int], size: int, seed: int, epoch: int) -> list[list[int]]:
    """Shuffled indexes, with similar lengths together so that little is padding."""
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(len(lengths))
    buckets = np.arange(len(order)) // (size * _BUCKET_BATCHES)
    order = order[np.lexsort((np.asarray(lengths)[order], buckets))]
    return [order[at : at + size].tolist() for at in random.permutation(range(0, len(order), size))]


class Loop:
    """Trains `groups`, which are torch parameter groups, and leaves them at the peak.

    With several processes, a step averages one batch from each. An objective still counts batches.
    """

    def __init__(
        self,
        groups: list[dict[str, Any]],
        schedule: Schedule,
        device: Device,
        file: Path | None,
        processes: Processes = ALONE,
    ) -> None:
        self._schedule, self._device, self._file, self._processes = (
            schedule,
            device,
            file,
            processes,
        )
        self._weights: list[nn.Parameter] = [p for group in groups for p in group["params"]]
        self._rates = [group["lr"] for group in groups]
        self._optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        self._scaler = torch.GradScaler(device.name, enabled=device.dtype == torch.float16)
        self._kept: list[Tensor] = []
        self._step, self._best, self._misses = 0, float("-inf"), 0

    def run(self, objective: Objective, monitor: Monitor, report: Callable[[Line], None]) -> None:
        processes = self._processes
        per_epoch = -(-len(objective.batches(0)) // processes.size)
        steps = per_epoch * self._schedule.epochs
        interval = min(-(-steps // _EVALUATIONS), per_epoch)
        processes.average(self._weights)
        saved = load_file(self._file) if self._file and self._file.exists() else None
        if saved := processes.from_leader(saved):
            self._restore(saved)
            monitor.say(f"Resuming at step {self._step:,} of {steps:,}.")
        saved_at = time.monotonic()
        batches: Sequence[Any] = ()
        with monitor.progress("Training", steps - self._step) as advance, torch.random.fork_rng():
            while self._step < steps and self._misses < _PATIENCE:
                epoch, at = divmod(self._step, per_epoch)
                if at == 0 or not batches:
                    batches = objective.batches(epoch)
                rising = (self._step + 1) / max(self._schedule.warmup * steps, 1)
                batch = batches[(at * processes.size + processes.rank) % len(batches)]
                self._learn(objective, batch, min(rising, 1 - self._step / steps))
                advance(1)
                line = None
                if self._step % interval == 0 or self._step == steps:
                    line = {"step": self._step, "epoch": round(self._step / per_epoch, 3)}
                    line |= self._evaluate(objective)
                if self._file and time.monotonic() - saved_at >= _CHECKPOINT_SECONDS:
                    self._save(self._file, monitor)
                    saved_at = time.monotonic()
                if line:
                    report(line)
        with torch.no_grad():
            for weight, kept in zip(self._weights, self._kept, strict=True):
                weight.copy_(kept)
        self._optimizer.state.clear()
        self._kept.clear()
        release_memory()

    def _learn(self, objective: Objective, batch: Any, rate_share: float) -> None:
        done = self._step * self._processes.size + self._processes.rank
        # Seeded by batch, so that a resumed run draws the same dropout.
        torch.manual_seed(self._schedule.seed * 1_000_003 + done)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_share
        with self._device.autocast():
            loss = objective.loss(batch, done)
        if not loss.isfinite():
            raise CpptError("training diverged. Lower --learning-rate.")
        self._scaler.scale(loss).backward()
        self._processes.average(
            [weight.grad for weight in self._weights if weight.grad is not None]
        )
        self._scaler.unscale_(self._optimizer)
        nn.utils.clip_grad_norm_(self._weights, self._schedule.clip)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        self._step += 1

    def _evaluate(self, objective: Objective) -> Line:
        score, error, line = self._processes.from_leader(
            objective.evaluate(self._step * self._processes.size)
        )
        # A dip within the noise of the measurement is not a decline, so the later weights win.
        kept = score >= self._best - error
        self._best = max(self._best, score)
        self._misses = 0 if kept else self._misses + 1
        if kept:
            self._kept = [weight.detach().to("cpu", copy=True) for weight in self._weights]
        return line | {"kept": kept}

    def _save(self, file: Path, monitor: Monitor) -> None:
        tensors = {"position": torch.tensor([self._step, self._best, self._misses], dtype=float)}  # type: ignore[arg-type]
        tensors |= {f"weight.{i}": weight.detach() for i, weight in enumerate(self._weights)}
        tensors |= {f"kept.{i}": kept for i, kept in enumerate(self._kept)}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
        draft = file.with_suffix(".tmp")
        try:
            with naming_a_full_disk(file.parent):
                save_file(tensors, draft)
            draft.replace(file)
        except OSError as error:
            # The model needs the room more than a checkpoint does.
            for useless in (draft, file):
                useless.unlink(missing_ok=True)
            self._file = None
            monitor.say(f"{file.parent}: {error.strerror}. Training goes on, but cannot resume.")

    def _restore(self, tensors: dict[str, Tensor]) -> None:
        step, self._best, misses = tensors["position"].tolist()
        self._step, self._misses = int(step), int(misses)
        saved = self._optimizer.state_dict()
        for key, value in tensors.items():
            if key.startswith("optimizer."):
                _, index, name = key.split(".")
                saved["state"].setdefault(int(index), {})[name] = value.clone()
        self._optimizer.load_state_dict(saved)
        with torch.no_grad():
            for i, weight in enumerate(self._weights):
                weight.copy_(tensors[f"weight.{i}"])
        if "kept.0" in tensors:
            self._kept = [tensors[f"kept.{i}"].clone() for i in range(len(self._weights))]
