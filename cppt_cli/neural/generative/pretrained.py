"""Loading a Hugging Face model that writes text."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from cppt_cli.neural.generative.language_model import LanguageModel
from cppt_cli.neural.generative.vocabulary import Vocabulary
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.hub import load_tokenizer, loading, local_weights


class Pretrained(NamedTuple):
    model: LanguageModel
    tokenizer: Any
    identity: str
    """Changes when the weights do."""


def load_network(source: str | Path, config: Any, dtype: torch.dtype, **options: Any) -> Any:
    family: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    if getattr(config, "dense_act_fn", None) == "gelu_new":
        # The same function, in one kernel instead of eight.
        config.dense_act_fn = "gelu_pytorch_tanh"
    network, loaded = family.from_pretrained(
        source,
        config=config,
        dtype=dtype,
        use_safetensors=True,
        output_loading_info=True,
        trust_remote_code=False,
        **options,
    )
    if loaded["missing_keys"]:
        raise ValueError(f"it has no weights for {min(loaded['missing_keys'])}")
    return network


def load_pretrained(name: str, device: Device, dtype: torch.dtype, flag: str) -> Pretrained:
    """`flag` is the option that named it."""
    remedy = (
        f"Give {flag} the Hugging Face name or the folder of a seq2seq or causal model with "
        "safetensors weights." + " For a model on a server, add --url." * (flag == "--llm")
    )
    with loading(name, "the model", remedy) as source:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = load_tokenizer(name, source)
        if tokenizer.eos_token_id is None or "MaskedLM" in str(config.architectures):
            raise ValueError("it is not a model that writes text")
        network = load_network(source, config, dtype)
    ends = network.generation_config.eos_token_id
    ends = ends if isinstance(ends, list) else [ends]
    vocabulary = Vocabulary.of(tokenizer, config.is_encoder_decoder, ends)
    identity = str([(str(file.resolve()), file.stat().st_mtime_ns) for file in local_weights(name)])
    return Pretrained(LanguageModel(network, vocabulary, device), tokenizer, identity)
