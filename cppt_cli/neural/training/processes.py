"""The processes that a launcher such as `accelerate launch` has started for one training run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor

from cppt_cli.neural.training.device import Device

# The others wait while the leader fits the judge, which can outlast torch's ten minutes.
_PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @torch.no_grad()
    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, in one exchange."""
        if self.size > 1:
            from accelerate.utils import reduce

            flat = reduce(torch.cat([tensor.flatten() for tensor in tensors]), "mean")
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))

    def from_leader[Value](self, value: Value) -> Value:
        if self.size == 1:
            return value
        from accelerate.utils import broadcast_object_list

        return broadcast_object_list([value])[0]


ALONE = Processes()


@contextmanager
def joined(device: str) -> Iterator[Processes]:
    """The processes that the launcher's variables describe, or this one alone."""
    if "LOCAL_RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield ALONE
        return
    from accelerate import PartialState

    state = PartialState(cpu=Device.choose(device).name != "cuda", timeout=_PATIENCE)
    try:
        yield Processes(state.process_index, state.num_processes)
    finally:
        state.destroy_process_group()
