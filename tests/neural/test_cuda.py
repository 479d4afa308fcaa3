"""What only a CUDA card runs: recorded passes, and padding to a few shapes."""

import numpy as np
import pytest
import torch
from conftest import FAST, make_backbone, succeeded
from in_process import cppt, jsonl

from cppt_cli.jobs.models import open_model
from cppt_cli.neural.training.replay import Replayed
from cppt_cli.records.stream import parse_records

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
FAMILIES = ["bert", "distilbert", "electra", "roberta", "xlm-roberta", "modernbert", "albert"]


def test_a_replayed_pass_gives_the_gradients_of_a_plain_one():
    layer = torch.nn.Linear(4, 3).cuda()
    replayed = Replayed(lambda rows: [layer(rows).square()], [layer.weight])
    for size in (2, 5, 2, 2, 5, 5, 2):
        rows = torch.randn(size, 4).cuda()
        [expected] = torch.autograd.grad(layer(rows).square().sum(), layer.weight)
        replayed(rows)[0].sum().backward()
        assert torch.allclose(layer.weight.grad, expected, atol=1e-5)
        layer.weight.data -= 0.01 * expected
        layer.zero_grad()


@pytest.mark.parametrize("layers", ["1", "all"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_card_learns_and_scores_as_the_cpu_does(tmp_path, clean, family, layers):
    backbone, folder = make_backbone(tmp_path / "b", family), tmp_path / "m"
    options = "--backbone", backbone, *FAST, "--layers", layers, "--device", "cuda"
    lines = succeeded(cppt("train", "--out", folder, *options, stdin=jsonl(*clean))).records
    assert max(line["macro_f1"] for line in lines) > 0.7
    mentions = [record.mentions[0] for record in parse_records(clean)]
    card, cpu = (open_model(folder, device) for device in ("cuda", "cpu"))
    together = card.outputs(mentions * 8).logits[: len(mentions)]
    assert np.abs(together - cpu.outputs(mentions).logits).mean() < 0.05
    with card.network.running() as start:
        # The plain pass, the recording and a replay.
        for _ in range(3):
            assert np.array_equal(start(card.encoder.encode(mentions[:1]))().logits, together[:1])
