"""Loading a Hugging Face masked language model, and building one from a saved configuration."""

import logging
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, PreTrainedModel

from cppt_cli.denoise.prompt import PromptEncoder, Template
from cppt_cli.errors import InputError

_LONGEST_INPUT = 510
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def silence_libraries() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def load_backbone(
    name: str, context: int, masks: int, trained_head: bool = True
) -> tuple[PreTrainedModel, PromptEncoder]:
    """Without `trained_head` any encoder will do, and a head that it lacks starts at random."""
    silence_libraries()
    try:
        # A downloaded backbone is used as it is, so that a fit needs no network.
        cached = not Path(name).is_dir() and any(
            isinstance(try_to_load_from_cache(name, file), str) for file in _WEIGHT_FILES
        )
        options: dict[str, Any] = {"local_files_only": cached, "trust_remote_code": False}
        tokenizer: Any = AutoTokenizer.from_pretrained(name, **options)
        model, loading = AutoModelForMaskedLM.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **options
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")[:200]
        raise InputError(
            f'cannot load the backbone "{name}": {cause}. Check the name and the network, or '
            "give a local folder."
        ) from None
    if (trained_head and loading["missing_keys"]) or tokenizer.mask_token_id is None:
        raise InputError(
            f'the backbone "{name}" has no masked-language-model head. Use one that has, such as '
            "bert-base-cased."
        )
    frame = tokenizer(tokenizer.mask_token)["input_ids"]
    at = frame.index(tokenizer.mask_token_id)
    positions = getattr(model.config, "max_position_embeddings", _LONGEST_INPUT + 2)
    template = Template(
        opening=frame[:at],
        closing=frame[at + 1 :],
        mask=tokenizer.mask_token_id,
        filler=next(i for i in (tokenizer.unk_token_id, tokenizer.pad_token_id) if i is not None),
        # RoBERTa spends two of its positions on padding.
        max_length=min(positions - 2, _LONGEST_INPUT),
        context=context,
        masks=masks,
    )
    return model.eval(), PromptEncoder(tokenizer.backend_tokenizer.to_str(), template)


def describe_backbone(model: PreTrainedModel) -> dict[str, Any]:
    return {key: value for key, value in model.config.to_dict().items() if key != "_name_or_path"}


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
