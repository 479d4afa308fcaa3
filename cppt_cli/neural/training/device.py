"""Where torch runs, and in what precision."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from cppt_cli.errors import InputError


@dataclass(frozen=True)
class Device:
    name: str
    dtype: torch.dtype
    """Of matrix products. Weights that learn stay in fp32."""

    @classmethod
    def choose(cls, wanted: str) -> Device:
        present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
        name = next(filter(present.get, present)) if wanted == "auto" else wanted
        if not present.get(name):
            raise InputError(f"--device {name}: torch finds no such device. Use --device cpu.")
        if name == "cpu":
            # bf16 is emulated, and slower than fp32, on a CPU that lacks it.
            native = torch.cpu.get_capabilities().get("avx512_bf16")
            return cls(name, torch.bfloat16 if native else torch.float32)
        # cuDNN's attention plans anew for each shape, and here hardly two batches have the same.
        torch.backends.cuda.enable_cudnn_sdp(False)
        bf16 = name == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return cls(name, torch.bfloat16 if bf16 else torch.float16)

    @property
    def batch_tokens(self) -> int:
        return 448 if self.name == "cpu" else 8192

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.name, self.dtype, enabled=self.dtype != torch.float32)

    def narrow(self, model: nn.Module) -> None:
        """Cast frozen linear layers once, where autocast would cast them for every batch."""
        shared = {id(part.weight) for part in model.modules() if isinstance(part, nn.Embedding)}
        for part in model.modules():
            frozen = isinstance(part, nn.Linear) and not part.weight.requires_grad
            if frozen and id(part.weight) not in shared:
                part.to(self.dtype)
