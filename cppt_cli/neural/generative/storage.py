"""Writing a generative extractor's folder, and opening it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import orjson
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, GenerationConfig

from cppt_cli.bias.conventions import Convention
from cppt_cli.bias.generative_folder import choose_convention
from cppt_cli.errors import InputError
from cppt_cli.extras import require
from cppt_cli.models.card import Card
from cppt_cli.models.folder import TOKENIZER, TORCH_WEIGHTS, opened, read_card, writing
from cppt_cli.neural.generative.extractor import GenerativeExtractor
from cppt_cli.neural.generative.language_model import LanguageModel, choose_device
from cppt_cli.neural.generative.pretrained import load_network
from cppt_cli.neural.generative.vocabulary import Frame, Vocabulary
from cppt_cli.neural.training.hub import silence_libraries


def save_model(
    model: LanguageModel, conventions: Mapping[str, Convention], backbone: str, folder: Path
) -> None:
    card = Card(
        kind="generative",
        types=sorted({name for own in conventions.values() for name in own.type_names}),
        backbone=orjson.loads(model.network.config.to_json_string()),
        settings={"backbone": Path(backbone).name},
        details={
            "conventions": {name: asdict(own) for name, own in conventions.items()},
            "frame": asdict(model.vocabulary.frame),
        },
    )
    with writing(folder, card) as draft:
        model.network.save_pretrained(draft, max_shard_size="10TB")
        for file in draft.glob("*.json"):
            file.unlink()
        model.vocabulary.tokenizer.save(str(draft / TOKENIZER), pretty=False)


def load_model(folder: Path, device: str) -> LanguageModel:
    """In fp32, where a text's batch has next to no effect on its answer."""
    chosen = choose_device(device)
    silence_libraries()
    with opened(folder, "generative") as card:
        config = AutoConfig.for_model(**card.backbone)
        network = load_network(folder, config, torch.float32, generation_config=GenerationConfig())
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        vocabulary = Vocabulary(tokenizer, Frame(**card.details["frame"]))
    return LanguageModel(network, vocabulary, chosen)


def open_extractor(folder: Path, adapter: str | None, device: str) -> GenerativeExtractor:
    convention, own = choose_convention(folder, adapter)
    if own is None:
        return GenerativeExtractor(load_model(folder, device), convention)
    require("peft")
    from cppt_cli.neural.generative.lora import merge_adapter

    # An adapter of format 1 does not name its model.
    base = read_card(folder).id
    if read_card(own).details.get("base", base) != base:
        raise InputError(f"{own}: this adapter belongs to another model. Run `cppt bias adapt`.")
    model = load_model(folder, device)
    with opened(own, "adapter") as card:
        merge_adapter(model, card.details["rank"], own / TORCH_WEIGHTS)
    return GenerativeExtractor(model, convention)
