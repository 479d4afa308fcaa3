"""The layers that a fit only reads, in 8 bits."""

import pytest
import torch
from torch import nn

from cppt_cli.neural.int8 import layers
from cppt_cli.neural.int8.layers import in_int8
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.workers import workers


class Network(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(width, width), nn.Linear(width, width, bias=False)])

    def forward(self, rows):
        return self.layers[1](self.layers[0](rows).relu())


def text(width, seed):
    """One channel dwarfs the others, as in real backbones."""
    rows = torch.randn(3, 20, width, generator=torch.Generator().manual_seed(seed))
    rows[..., 0] *= 40
    return rows


def rounded(width):
    torch.manual_seed(0)
    model = Network(width)
    return model, in_int8(model, lambda network: network(text(width, 0)).flatten(0, 1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_other_text_gives_nearly_the_same_alone_or_in_a_batch(dtype):
    (model, quick), rows = rounded(256), text(256, 1)
    with workers(quick, Device("cpu", dtype)) as each:
        together, alone = each(lambda network, batch: network(batch), [rows, rows[:1]])
    exact = model(rows)
    assert 0 < (together - exact).std() < 0.05 * exact.std()
    assert torch.equal(together[:1], alone)
    assert all(type(layer) is nn.Linear and layer.weight.requires_grad for layer in model.layers)


def test_a_model_that_is_small_or_suffers_stays_as_it_is(monkeypatch):
    model, same = rounded(32)
    assert same is model
    monkeypatch.setattr(layers, "_LARGEST_ERROR", 1e-4)
    model, same = rounded(256)
    assert same is model
