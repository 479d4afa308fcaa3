"""Each kind of backbone works, or is refused in one line."""

import json
import shutil

import pytest
import torch
import transformers

from cppt_cli.errors import InputError
from cppt_cli.models.template import Template
from cppt_cli.monitor import Silent
from cppt_cli.neural.training.backbone import load_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.encoder import SplitEncoder, padded
from cppt_cli.neural.training.stack import Stack

CPU = Device("cpu", torch.float32)
SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 80}
SIZES |= {"intermediate_size": 16, "max_position_embeddings": 64, "initializer_range": 0.2}


@pytest.fixture
def folder(tmp_path, backbone):
    return shutil.copytree(backbone, tmp_path / "backbone")


def test_a_downloaded_backbone_is_loaded_without_the_network(tmp_path, backbone, monkeypatch):
    repository, commit = tmp_path / "models--some--name", "a" * 40
    shutil.copytree(backbone, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("httpx2.Client.send", lambda _, request, **more: pytest.fail(str(request)))
    assert load("some/name").config.model_type == "bert"


def as_family(folder, family, **options):
    config = transformers.AutoConfig.for_model(family, **SIZES | options)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


def load(folder, **options):
    return load_backbone(str(folder), Template(context=4, masks=2), **options)[0]


@pytest.mark.parametrize(
    ("family", "options"), [("bert", {}), ("deberta-v2", {"conv_kernel_size": 3})]
)
def test_cached_lower_layers_give_the_plain_result(folder, tmp_path, family, options):
    model, texts = load(as_family(folder, family, **options)), [[0, 7, 8, 9, 2], [0, 11, 2]]
    encoder, cache = SplitEncoder(model, frozen=2), tmp_path / "cache"
    with encoder.caching(texts[:1], str(cache), CPU, Silent()) as lookup:
        found = encoder(*padded(lookup(texts), CPU))
    for row, ids in zip(found, texts, strict=True):
        assert torch.allclose(row[: len(ids)], model.base_model(torch.tensor([ids]))[0], atol=1e-4)
    [kept] = cache.iterdir()
    kept.write_bytes(bytes(kept.stat().st_size))
    with encoder.caching(texts[:1], str(cache), CPU, Silent()) as lookup:
        assert not lookup(texts[:1])[0].any()


@pytest.mark.parametrize(
    ("family", "options", "cause"),
    [
        ("longformer", {"attention_window": 16}, "number of tokens"),
        ("mobilebert", {"embedding_size": 8, "intra_bottleneck_size": 8}, "vocabulary layer"),
        ("deberta-v2", {"legacy": False}, "vocabulary layer"),
        ("bert", {"vocab_size": 20}, "more tokens than its model"),
    ],
)
def test_what_cannot_work_is_refused(folder, family, options, cause):
    with pytest.raises(InputError, match=cause):
        load(as_family(folder, family, **options))


@pytest.mark.parametrize("family", ["bert", "mpnet", "electra", "deberta-v2"])
def test_an_encoder_without_a_head_serves_where_none_is_needed(folder, family):
    config = transformers.AutoConfig.for_model(family, **SIZES)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    assert load(folder, trained_head=False).config.model_type == family
    with pytest.raises(InputError, match="no masked-language-model head"):
        load(folder)


def test_a_cached_path_that_differs_is_refused(backbone, monkeypatch):
    monkeypatch.setattr(Stack, "only_from", lambda *_: torch.no_grad())
    monkeypatch.setattr(Stack, "input_of", lambda *_: torch.zeros(1, 9, 32))
    with pytest.raises(InputError, match="cached"):
        load(backbone)


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [(None, "no tokenizer files"), ("Bertweet", "fast"), ("BertJapanese", "fast")],
)
def test_a_missing_or_slow_tokenizer_is_refused(folder, tokenizer, cause):
    for file in folder.glob("tokenizer*"):
        file.unlink()
    if tokenizer:
        config = {"tokenizer_class": f"{tokenizer}Tokenizer", "word_tokenizer_type": "mecab"}
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        for name in ("vocab.txt", "bpe.codes"):
            (folder / name).write_text("a 1\nb 1\n")
    with pytest.raises(InputError, match=cause):
        load(folder)


@pytest.mark.parametrize("text", ["長江は中国で最も長い川です", "Волга впадает в Каспийское море"])
def test_a_latin_vocabulary_is_refused_on_another_script(folder, text):
    with pytest.raises(InputError, match="xlm-roberta-base"):
        load(folder, texts=[text, "Oslo"])
    load(folder, texts=[text, "Les élèves aperçoivent déjà la Volga au-delà des forêts"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(list(text))
    tokenizer.save_pretrained(folder)
    load(as_family(folder, "bert"), texts=[text])
