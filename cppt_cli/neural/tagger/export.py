"""A span model as an ONNX folder."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from cppt_cli.errors import ExportRefused
from cppt_cli.models import folder
from cppt_cli.neural.export.probes import probe_texts
from cppt_cli.neural.export.writer import Comparison, in_torch, write_graph
from cppt_cli.neural.tagger.encoder import saved_network
from cppt_cli.neural.tagger.shortcut import Shortcut, has_shortcut
from cppt_cli.records.sentence import Sentence
from cppt_cli.scoring.runtime import Results
from cppt_cli.spans import storage
from cppt_cli.spans.corpus import Corpus, Floats, Ints, as_array
from cppt_cli.spans.model import SpanModel
from cppt_cli.spans.reader import batches_of, unbatched
from cppt_cli.spans.vectors import word_vectors

_BATCH_TOKENS = 256
_LEAST_CHANCE = 0.1
_FEWEST_FOR_SHORTCUT = 1500
"""In words."""


def export_fitted(
    model: SpanModel,
    source: Path,
    target: Path,
    precision: str,
    compared: Sequence[Sentence],
    spare: Sequence[Sentence],
) -> dict[str, Any]:
    """Of the torch folder `source`. In int8 it first tries a shortcut, learnt on `spare`."""
    network = saved_network(source, model.card)
    enough = sum(len(one.words) for one in spare) >= _FEWEST_FOR_SHORTCUT
    if precision == "int8" and enough and has_shortcut(network):
        comparison = _comparison(model, compared)
        original = comparison.chances(in_torch(network, comparison.batches))
        windows = model.reader.cutter.windows([one.text for one in spare])
        shortcut = Shortcut.fit(network, batches_of(windows, _BATCH_TOKENS)[1])
        with suppress(ExportRefused):
            comparison = replace(comparison, original=original)
            figures = _write(model, shortcut, target, precision, comparison)
            return figures | {"layers": network.layers[-1]}
        del shortcut
        network = saved_network(source, model.card)
    return export(model, network, target, precision, compared) | {"layers": network.layers[-1]}


def export(
    model: SpanModel, network: nn.Module, target: Path, precision: str, compared: Sequence[Sentence]
) -> dict[str, Any]:
    """Returns the figures of parity and speed. `network` is of no use afterwards."""
    return _write(model, network, target, precision, _comparison(model, compared))


def _write(
    model: SpanModel, network: nn.Module, target: Path, precision: str, comparison: Comparison
) -> dict[str, Any]:
    card = replace(model.card, runtime=precision, id=f"{model.id}-{precision}")
    with folder.writing(target, card) as draft:
        figures = write_graph(network, ["vectors"], draft, precision, comparison)
        storage.write(model, draft)
    return figures


def _comparison(model: SpanModel, sentences: Sequence[Sentence]) -> Comparison:
    reader, corpus = model.reader, Corpus.of(sentences, model.types)
    windows = reader.cutter.windows([sentence.text for sentence in sentences])
    batches, inputs = batches_of(windows, _BATCH_TOKENS)
    compared: list[Ints] = []

    def chances(results: Sequence[Results]) -> Floats:
        """Of each type, at the places that the first call, which is torch's, finds likely."""
        states = unbatched(batches, results)
        raw = dict(word_vectors(sentences, windows, states, reader.encoder.width))
        vectors = reader.projected(np.vstack([raw[at] for at in range(len(raw))]))
        beliefs = model.beliefs(corpus, vectors)
        if not compared:
            compared.append(as_array(beliefs.spans(_LEAST_CHANCE) or [(0, 1)]))
        return np.exp(beliefs.log_chances(compared[0]))[:, None] * beliefs.types(compared[0])

    _, [probe] = batches_of(reader.cutter.windows(probe_texts())[:1], _BATCH_TOKENS)
    return Comparison(inputs, chances, "spans", probe)
