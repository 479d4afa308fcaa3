"""Loading a Hugging Face model that writes text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from cppt_cli.errors import InputError
from cppt_cli.neural.backbone import silence_libraries
from cppt_cli.neural.device import Device
from cppt_cli.neural.generative.language_model import LanguageModel
from cppt_cli.neural.generative.vocabulary import Vocabulary

_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")


class Pretrained(NamedTuple):
    model: LanguageModel
    tokenizer: Any
    identity: str
    """Changes when the weights do."""


def load_network(source: str | Path, config: Any, dtype: torch.dtype, **options: Any) -> Any:
    family: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    network, loading = family.from_pretrained(
        source,
        config=config,
        dtype=dtype,
        use_safetensors=True,
        output_loading_info=True,
        **options,
    )
    if loading["missing_keys"]:
        raise ValueError(f"it has no weights for {min(loading['missing_keys'])}")
    return network


def load_pretrained(name: str, device: Device, dtype: torch.dtype, flag: str) -> Pretrained:
    """`flag` is the option that named it."""
    silence_libraries()
    with _explaining(name, flag):
        # A downloaded model is used as it is, so that a run needs no network.
        options = {"local_files_only": bool(_weights(name)), "trust_remote_code": False}
        config = AutoConfig.from_pretrained(name, **options)
        tokenizer: Any = AutoTokenizer.from_pretrained(name, **options)
        if tokenizer.eos_token_id is None or "MaskedLM" in str(config.architectures):
            raise ValueError("it is not a model that writes text")
        network = load_network(name, config, dtype, **options)
    ends = network.generation_config.eos_token_id
    ends = ends if isinstance(ends, list) else [ends]
    vocabulary = Vocabulary.of(tokenizer, config.is_encoder_decoder, ends)
    identity = str([(str(file.resolve()), file.stat().st_mtime_ns) for file in _weights(name)])
    return Pretrained(LanguageModel(network, vocabulary, device), tokenizer, identity)


def _weights(name: str) -> list[Path]:
    if Path(name).is_dir():
        return sorted(Path(name).glob("*.safetensors"))
    found = (try_to_load_from_cache(name, file) for file in _WEIGHT_FILES)
    return [Path(path) for path in found if isinstance(path, str)]


@contextmanager
def _explaining(name: str, flag: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")[:200]
        remedy = " For a model on a server, add --url." if flag == "--llm" else ""
        raise InputError(
            f'cannot load "{name}": {cause}. Give {flag} the Hugging Face name or the folder of a '
            f"seq2seq or causal model with safetensors weights.{remedy}"
        ) from None
