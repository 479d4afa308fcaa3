"""Inference over many batches. On a CPU each core takes whole batches.

That is quicker than sharing each product between cores, above all on a busy machine, and it
makes the results independent of the number of cores.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import nn

from cppt_cli.cores import usable_cores
from cppt_cli.neural.training.device import Device

Batch = Any
Work = Callable[[Any, Batch], Any]
"""From a replica of the model and a batch to its result."""


@contextmanager
def workers(
    model: nn.Module, device: Device
) -> Iterator[Callable[[Work, Sequence[Batch]], Iterator[Any]]]:
    """Yields a function that starts `work` on every batch, and iterates over the results."""
    ready, own = replica(model).eval().requires_grad_(False), threading.local()
    device.narrow(ready)
    card = torch.cuda.current_device() if device.name == "cuda" else -1

    def prepare() -> None:
        # A forward pass sets hooks, so threads cannot share a model.
        own.model = replica(ready)
        # Without a first query, torch would later reset this thread to the shared count.
        torch.get_num_threads()
        torch.set_num_threads(1)
        torch.cuda.set_device(card)

    def run(work: Work, batch: Batch) -> Any:
        with torch.inference_mode(), device.autocast():
            return work(own.model, batch)

    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(
        min(cores, usable_cores()) if device.name == "cpu" else 1, initializer=prepare
    )
    try:
        yield lambda work, batches: pool.map(partial(run, work), batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def replica(model: nn.Module) -> nn.Module:
    """New modules and parameters on the same memory."""
    return deepcopy(model, {id(p): nn.Parameter(p.data, False) for p in model.parameters()})
