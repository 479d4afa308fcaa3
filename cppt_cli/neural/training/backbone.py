"""Loading a Hugging Face masked language model, and building one from a saved configuration."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForMaskedLM, PreTrainedModel

from cppt_cli.errors import InputError
from cppt_cli.models.template import Template
from cppt_cli.neural.training.hub import load_tokenizer, loading, silence_libraries
from cppt_cli.neural.training.suitability import check_architecture, check_language
from cppt_cli.scoring.prompt import PromptEncoder

_LONGEST_INPUT = 510


def load_backbone(
    name: str, framing: Template, trained_head: bool = True, texts: Iterable[str] = ()
) -> tuple[PreTrainedModel, PromptEncoder]:
    """`framing` is completed with the backbone's tokens. It must be able to read `texts`.

    Without `trained_head` any encoder will do, and a head that it lacks starts at random.
    """
    remedy = "Check the name and the network, or give a local folder."
    with loading(name, "the backbone", remedy) as source:
        tokenizer = load_tokenizer(name, source)
        check_language(name, tokenizer, texts)
        model, loaded = AutoModelForMaskedLM.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    if (trained_head and loaded["missing_keys"]) or tokenizer.mask_token_id is None:
        raise InputError(
            f'the backbone "{name}" has no masked-language-model head. Use one that has, such as '
            "bert-base-cased."
        )
    encoder = f"{model.base_model_prefix}."
    if any(key.startswith(encoder) and "pooler" not in key for key in loaded["missing_keys"]):
        raise InputError(f'the backbone "{name}" lacks some of its weights. Save or copy it again.')
    rows = model.get_input_embeddings().weight.shape[0]
    if max(tokenizer.backend_tokenizer.get_vocab(False).values()) >= rows:
        raise InputError(
            f'the tokenizer of "{name}" has more tokens than its model, {len(tokenizer):,} against '
            f"{rows:,}. Put the model's own tokenizer into its folder."
        )
    frame = tokenizer(tokenizer.mask_token)["input_ids"]
    check_architecture(name, model.eval(), frame)
    at = frame.index(tokenizer.mask_token_id)
    positions = getattr(model.config, "max_position_embeddings", _LONGEST_INPUT + 2)
    template = replace(
        framing,
        opening=frame[:at],
        closing=frame[at + 1 :],
        mask=tokenizer.mask_token_id,
        filler=next(i for i in (tokenizer.unk_token_id, tokenizer.pad_token_id) if i is not None),
        # RoBERTa spends two of its positions on padding.
        max_length=min(positions - 2, _LONGEST_INPUT),
    )
    return model, PromptEncoder(tokenizer.backend_tokenizer.to_str(), template)


def describe_backbone(model: PreTrainedModel) -> dict[str, Any]:
    return {key: value for key, value in model.config.to_dict().items() if key != "_name_or_path"}


def weights_digest(weights: Iterable[torch.Tensor], extra: str = "") -> str:
    """Tells models apart by a sample of every weight."""
    digest = blake2b(extra.encode(), digest_size=8)
    for weight in weights:
        digest.update(weight.detach().flatten()[::1009].float().cpu().numpy().tobytes())
    return digest.hexdigest()


def build_backbone(config: dict[str, Any]) -> PreTrainedModel:
    """The architecture alone; its weights are still to be loaded."""
    from transformers.initialization import no_init_weights

    silence_libraries()
    with no_init_weights():
        model = AutoModelForMaskedLM.from_config(
            AutoConfig.for_model(**config), trust_remote_code=False
        )
    model.tie_weights()
    return model.eval()
