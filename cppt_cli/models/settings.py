"""What a fit can be told, and the paper's presets."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cppt_cli.errors import InputError

DEFAULT_EPS = 0.2

# Table 6 of the paper. It gives no length, so its runs get 20 epochs and stop at their peak.
_TABLE_6 = {"batch_size": 16, "dropout": 0.2, "weight_decay": 0.01, "clip": 0.1, "epochs": 20}
# The paper reads whole sentences, and this many words on each side hold most of one.
_TABLE_6["context"] = 16
PRESETS: dict[str, dict[str, Any]] = {
    "ontonotes": {**_TABLE_6, "learning_rate": 3e-6, "gamma": 0.1, "eps": 0.2},
    "wiki": {**_TABLE_6, "learning_rate": 3e-6, "gamma": 0.1, "eps": 0.05},
    "ultrafine": {**_TABLE_6, "learning_rate": 2e-5, "gamma": 0.005, "eps": 0.8},
}


@dataclass(frozen=True)
class Settings:
    """For every kind of model. A field left at None is chosen from the data and the device."""

    backbone: str = "bert-base-cased"
    types: Mapping[str, str | None] | None = None
    """Each type with its words, or None for the words in its name."""
    single_mask: bool = False
    layers: int | None = None
    """How many top layers learn; 0 means all, with the embeddings."""
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float = 0.01
    clip: float = 1.0
    dropout: float = 0.0
    gamma: float = 0.1
    """The floor that γ falls to."""
    eps: float | None = None
    """The margin that the paper's rule uses unless it is given one."""
    context: int | None = None
    """Words kept on each side of the mention; otherwise the two sides share a few tokens."""
    seed: int = 0
    device: str = "auto"
    cache: str | None = None
    """A folder that keeps the encoder's work for later fits on the same text."""
    sample: int | None = None
    """The most mentions to fit on; 0 means all."""
    distill: bool | None = None
    """Whether a fit's mentions are scored by a student of the model."""
    student: str = "sentence-transformers/all-MiniLM-L12-v2"

    @classmethod
    def of(cls, preset: str | None = None, **given: Any) -> Settings:
        """The preset, then every given value that is not None."""
        if preset is not None and preset not in PRESETS:
            raise InputError(f'there is no preset "{preset}". Choose from {", ".join(PRESETS)}.')
        base = cls(**PRESETS[preset]) if preset else cls()
        return replace(base, **{name: value for name, value in given.items() if value is not None})

    def eps_for(self, rule: str) -> float | None:
        """The presets' margins are the paper's, and would unbalance the default rule."""
        return self.eps if rule == "paper" else None

    def recorded(self) -> dict[str, Any]:
        """What a model's card says of its fit: what shapes the weights, without any path."""
        others = ("types", "cache", "device", "distill", "student")
        kept = {name: value for name, value in asdict(self).items() if name not in others}
        return kept | {"backbone": Path(self.backbone).name}
