"""The folder of a GlobalPointer or a ReRe: a card, a tokenizer and one file of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from cppt_cli.extract.extractor import text_key
from cppt_cli.extract.suggestions import SpanScores
from cppt_cli.models.card import Card
from cppt_cli.models.folder import TOKENIZER, TORCH_WEIGHTS, opened, writing
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.neural.extractors.base import PointerNetwork
from cppt_cli.neural.extractors.training import NETWORKS, train_extractor
from cppt_cli.neural.training.backbone import build_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.encoder import SplitEncoder
from cppt_cli.records.documents import Document, Span, Task
from cppt_cli.scoring.windows import Cutter


@dataclass
class Trained:
    network: PointerNetwork
    seen: set[int]
    """The key of each text that it learnt from."""
    held_out: dict[int, SpanScores] = field(default_factory=dict)
    """For such texts, the scores of a model that had not seen them."""

    @classmethod
    def on(
        cls, documents: Sequence[Document], task: Task, settings: Settings, monitor: Monitor
    ) -> Trained:
        network = train_extractor(documents, task, settings, monitor)
        return cls(network, {text_key(document.text) for document in documents})

    def save(self, folder: Path) -> None:
        network = self.network
        card = Card(
            kind=network.kind,
            types=network.types,
            template=network.cutter.template,
            frozen=network.encoder.frozen,
            backbone=network.encoder.config,
            details=network.constraints,
        )
        tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        cells = [
            (key, span.start, span.end, network.types.index(span.type), score)
            for key, scored in self.held_out.items()
            for span, score in scored.items()
        ]
        tensors |= {
            "texts.seen": torch.tensor(sorted(self.seen), dtype=torch.int64),
            "texts.held_out": torch.tensor(sorted(self.held_out), dtype=torch.int64),
            "texts.spans": torch.tensor([cell[:4] for cell in cells], dtype=torch.int64),
            "texts.scores": torch.tensor([cell[4] for cell in cells]),
        }
        with writing(folder, card) as draft:
            (draft / TOKENIZER).write_text(network.cutter.tokenizer_json, "utf-8")
            save_file(tensors, draft / TORCH_WEIGHTS)

    @classmethod
    def load(cls, folder: Path, device_name: str) -> Trained:
        device = Device.choose(device_name)
        with opened(folder, "global-pointer", "rere") as card:
            tensors = load_file(folder / TORCH_WEIGHTS)
            seen, keys, spans, scores = (
                tensors.pop(f"texts.{name}").tolist()
                for name in ("seen", "held_out", "spans", "scores")
            )
            held_out: dict[int, SpanScores] = {key: {} for key in keys}
            for (key, start, end, kind), score in zip(spans, scores, strict=True):
                held_out[key][Span(start, end, card.types[kind])] = score
            encoder, frame = SplitEncoder(build_backbone(card.backbone), card.frozen), card.template
            tokenizer = (folder / TOKENIZER).read_text("utf-8")
            cutter = Cutter(tokenizer, frame.opening, frame.closing, frame.max_length)
            [build] = (network for network in NETWORKS.values() if network.kind == card.kind)
            network = build(encoder, cutter, card.types, card.details, device)
            network.float().load_state_dict(tensors)
        ready = network.requires_grad_(False).ready()
        return cls(ready, set(seen), held_out)
