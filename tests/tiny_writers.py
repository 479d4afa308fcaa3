"""Tiny real seq2seq and causal models, and two datasets that disagree about titles."""

import random

PEOPLE, PLACES = ["ann", "bob", "cat"], ["oslo", "rome", "lima"]
WORDS = [
    *PEOPLE,
    *PLACES,
    "dr",
    "saw",
    "left",
    "person",
    "location",
    "visits",
    "none",
    ":",
    ";",
    "|",
]
SOURCES = ["news", "swen", "wiki", "ikiw", "entities", "relations"]
CHAT = (
    "{% for turn in messages %}<turn> {{ turn.content }} </s> {% endfor %}"
    "{% if add_generation_prompt %}<turn>{% endif %}"
)


def make_writer(folder, family):
    import torch
    import transformers
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

    vocabulary = {
        w: i for i, w in enumerate(["<pad>", "</s>", "<unk>", "<turn>", *WORDS, *SOURCES])
    }
    words = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    # The wording that all prompts share would only slow these models down.
    words.normalizer = normalizers.Replace(Regex("Find the|of these types"), " ")
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.add_special_tokens(["<turn>"])
    if family == "t5":
        words.post_processor = processors.TemplateProcessing(
            "$A </s>", special_tokens=[("</s>", 1)]
        )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )
    tokenizer.chat_template = CHAT if family == "llama" else None
    tokenizer.save_pretrained(folder)
    sizes = {
        "t5": {"d_model": 48, "d_kv": 12, "d_ff": 64, "num_layers": 1, "num_heads": 4}
        | {"dropout_rate": 0.0, "decoder_start_token_id": 0},
        "llama": {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 2}
        | {"num_attention_heads": 4, "max_position_embeddings": 256, "initializer_range": 0.1},
        "gpt2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 256},
    }[family]
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(vocabulary), pad_token_id=0, bos_token_id=1, eos_token_id=1, **sizes
    )
    torch.manual_seed(0)
    kind = (
        transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    )
    kind.from_config(config).save_pretrained(folder)
    return folder


def visits(count, titles, seed=0, triples=False):
    """With `titles`, "dr" is part of a person's name."""
    chance, records = random.Random(seed), []
    for index in range(count):
        person, place = chance.choice(PEOPLE), chance.choice(PLACES)
        text = f"dr {person} {chance.choice(['saw', 'left'])} {place}"
        spans = [(0 if titles else 3, 6, "PER"), (len(text) - 4, len(text), "LOC")]
        record = {"text": f"{text} {index}", "label": [list(span) for span in spans]}
        records.append(record | ({"triples": [[person, "visits", place]]} if triples else {}))
    return records
