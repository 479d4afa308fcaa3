"""Tiny real models, made and trained once a run."""

import json
import os
import random

import pytest
from in_process import cppt, jsonl, typed

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers have a core each.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

CUES = {
    "/person": (["said", "spoke", "smiled"], "ann bob cat dan eve fay gus hal"),
    "/place": (["near", "visit", "north"], "oslo rome lima bern kiev riga cork nice"),
    "/place/city": (["mayor", "streets", "downtown"], "york leeds bath hull derby ely wells ripon"),
}
FILLER = ["the", "a", "old", "new", "very", "then", "so", "it", "was", "we", "saw"]
PROMPT = ["belongs", "to", "rather", "than", "and", "any", "other", ".", "person", "place", "city"]
WORDS = FILLER + PROMPT + [w for cues, names in CUES.values() for w in cues + names.split()]
FAST = ("--epochs", 8, "--learning-rate", 3e-3, "--layers", 1)


def make_records(count, seed=0):
    """Both the names and the cue words tell the type."""
    chance, records = random.Random(seed), []
    for index in range(count):
        name, (cues, names) = chance.choice(list(CUES.items()))
        left = " ".join([*chance.choices(FILLER, k=chance.randrange(6)), chance.choice(cues)])
        labels = ["/place", name] if name == "/place/city" else [name]
        mention = " ".join(chance.choices(names.split(), k=2))
        records.append(typed(mention, *labels, left=left, id=index))
    return records


def with_errors(records, every=8):
    def swapped(record):
        return record | {"y_str": ["/place"] if record["y_str"] == ["/person"] else ["/person"]}

    return [swapped(r) if r["id"] % every == 0 else r for r in records]


def make_backbone(folder, family="bert"):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    special = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "unk": "[UNK]", "mask": "[MASK]"}
    vocabulary = {word: index for index, word in enumerate([*special.values(), *WORDS])}
    words = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
    )
    tokens = {f"{role}_token": token for role, token in special.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **tokens).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 64}
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    if family == "modernbert":
        ids |= {"cls_token_id": 0, "sep_token_id": 2, "local_attention": 16}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(vocabulary), max_position_embeddings=96, **sizes, **ids
    )
    config.initializer_range = 0.1
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    # Pre-training would have made related words alike.
    for cues, names in CUES.values():
        related = [vocabulary[word] for word in cues + names.split()]
        table = model.get_input_embeddings().weight.data
        table[related] += torch.randn(table.shape[1]) * 0.3
    model.save_pretrained(folder)
    return folder


def succeeded(result):
    assert result.code == 0, result.err
    return result


@pytest.fixture(scope="session")
def clean():
    return make_records(400)


@pytest.fixture(scope="session")
def noisy(clean):
    return with_errors(clean)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return make_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def fit(backbone):
    """The options for a quick fit."""
    return ("--backbone", backbone, "--device", "cpu", *FAST)


@pytest.fixture(scope="session")
def model(tmp_path_factory, fit, noisy):
    folder = tmp_path_factory.mktemp("trained") / "model"
    succeeded(cppt("train", "--out", folder, *fit, stdin=jsonl(*noisy)))
    return folder


@pytest.fixture(scope="session")
def onnx_model(model):
    folder = model.with_name("onnx")
    result = succeeded(cppt("export-onnx", "--model", model, "--out", folder))
    assert json.loads(result.out)["agreement"] >= 0.97
    return folder


@pytest.fixture(scope="session")
def scored(model, noisy):
    return succeeded(cppt("score", "--model", model, stdin=jsonl(*noisy))).out
