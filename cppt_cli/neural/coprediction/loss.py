"""The co-prediction loss."""

import torch
from torch import Tensor
from torch.nn import functional as F


def divergent(logits: Tensor) -> Tensor:
    """Equation 4: p_p and p_n lie on the same side of one half. [rows, 2, types] in."""
    return (logits[:, 0] >= 0) == (logits[:, 1] >= 0)


def co_prediction_loss(logits: Tensor, targets: Tensor, gamma: float) -> Tensor:
    """Equations 5 and 6, averaged over rows. With one mask it is plain cross-entropy."""
    loss = F.binary_cross_entropy_with_logits(logits[:, 0], targets, reduction="none")
    if logits.shape[1] == 2:
        loss += F.binary_cross_entropy_with_logits(logits[:, 1], 1 - targets, reduction="none")
        apart = divergent(logits)
        # Until the masks agree on more types than they dispute, divergence is no sign of noise.
        settled = apart.sum() <= (~apart & (logits[:, 0] >= 0)).sum()
        loss = loss * torch.where(apart & settled, gamma, 1.0)
    return loss.sum(1).mean()


def gamma_at(progress: float, floor: float) -> float:
    """γ falls in a straight line from 1, and rests on its floor from `progress` 1 on."""
    return max(floor, 1 - (1 - floor) * progress)
