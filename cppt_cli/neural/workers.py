"""Inference over many batches. On a CPU each core takes whole batches.

That is quicker than sharing each product between cores, above all on a busy machine, and it
makes the results independent of the number of cores.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from typing import TypeVar

import torch
from torch import nn

from cppt_cli.neural.device import Device
from cppt_cli.neural.model import CoPredictor

Result = TypeVar("Result")
Batch = list[int]


@contextmanager
def mapped(
    model: CoPredictor,
    device: Device,
    work: Callable[[CoPredictor, Batch], Result],
    batches: Sequence[Batch],
) -> Iterator[Iterator[Result]]:
    """The results of `work`, in order."""
    ready, own = _replica(model).eval().requires_grad_(False), threading.local()
    device.narrow(ready)

    def run(batch: Batch) -> Result:
        if not hasattr(own, "model"):
            # A forward pass sets hooks, so threads cannot share a model.
            own.model = _replica(ready)
        with torch.inference_mode(), device.autocast():
            return work(own.model, batch)

    cores = torch.get_num_threads()
    workers = ThreadPoolExecutor(cores if device.name == "cpu" else 1)
    torch.set_num_threads(1)
    try:
        yield workers.map(run, batches)
    finally:
        workers.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _replica(model: CoPredictor) -> CoPredictor:
    """New modules and parameters on the same memory."""
    return deepcopy(model, {id(p): nn.Parameter(p.data, False) for p in model.parameters()})
