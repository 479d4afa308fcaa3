"""What loading any Hugging Face model takes: quiet, no remote code, and a clear error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import try_to_load_from_cache

from cppt_cli.errors import CpptError, InputError

_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
_FEWEST_TOKENS = 5


def silence_libraries() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def local_weights(name: str) -> list[Path]:
    """The model's weight files that are on this machine."""
    if Path(name).is_dir():
        return sorted(Path(name).glob("*.safetensors"))
    found = (try_to_load_from_cache(name, file) for file in _WEIGHT_FILES)
    return [Path(path) for path in found if isinstance(path, str)]


@contextmanager
def loading(name: str, what: str, remedy: str) -> Iterator[str]:
    """Yields what to give `from_pretrained`, and explains its failure."""
    silence_libraries()
    try:
        # A downloaded model is read from its folder, so that a run needs no network. By name,
        # transformers asks the hub for an adapter even with `local_files_only`.
        weights = local_weights(name)
        yield str(weights[0].parent) if weights else name
    except CpptError, MemoryError:
        raise
    except Exception as error:
        # A damaged file, or a tokenizer's missing package, is reported in many types of error.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:200]
        raise InputError(f'cannot load {what} "{name}": {cause}. {remedy}') from None


def load_tokenizer(name: str, source: str) -> Any:
    """Call it inside `loading`. A model folder keeps a tokenizer as tokenizer.json alone."""
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except ImportError:
        tokenizer = None
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f'the tokenizer of "{name}" is not one of the tokenizers library, which cppt needs. '
            "Use a model with a fast tokenizer; FacebookAI/xlm-roberta-base reads 100 languages."
        )
    # Where the files are missing, transformers makes up a vocabulary of special tokens.
    if len(tokenizer) - len(tokenizer.added_tokens_decoder) < _FEWEST_TOKENS:
        raise InputError(
            f'"{name}" has no tokenizer files. Save the tokenizer into the same folder, with its '
            "save_pretrained."
        )
    return tokenizer
