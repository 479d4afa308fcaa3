"""A span model's folder. Beside the backbone it holds numbers and hashes, and no text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.scoring.windows import Cutter
from cppt_cli.spans.blend import Blend
from cppt_cli.spans.checks import Taught
from cppt_cli.spans.evidence import Evidence
from cppt_cli.spans.heads import Ensemble, Head
from cppt_cli.spans.model import SpanModel
from cppt_cli.spans.names import Names
from cppt_cli.spans.reader import Encoder, OnnxEncoder, Reader
from cppt_cli.spans.unaided import Seen, Taggers
from cppt_cli.spans.vectors import Projection, Store

_HEADS, _VECTORS = "heads.safetensors", "vectors.safetensors"
_TEACHER = "teacher-"

Tensors = Mapping[str, NDArray[Any]]


def identified(model: SpanModel) -> SpanModel:
    """With a card that tells of what was learnt, and an id that changes with it."""
    digest = blake2b(f"{model.backed} {model.types}".encode(), digest_size=8)
    for tensor in _tensors(model).values():
        digest.update(tensor.tobytes())
    details = model.card.details | {"evidence": asdict(model.evidence), "backed": model.backed}
    return replace(model, card=replace(model.card, id=digest.hexdigest(), details=details))


def with_teacher(student: SpanModel, teacher: Reader) -> SpanModel:
    """Both must be ONNX graphs of one precision."""
    sizes = {"width": teacher.encoder.width, "max_length": teacher.cutter.template.max_length}
    details = student.card.details | {"teacher": sizes}
    card = replace(student.card, id=f"{student.id}-with-teacher", details=details)
    return replace(student, card=card, teacher=teacher)


def write(model: SpanModel, draft: Path) -> None:
    """All but the backbone."""
    (draft / folder.TOKENIZER).write_text(model.reader.cutter.tokenizer_json, "utf-8")
    save_file(_tensors(model), draft / _HEADS)
    if model.reader.store:
        save_file(vars(model.reader.store), draft / _VECTORS)
    if model.teacher:
        assert isinstance(model.teacher.encoder, OnnxEncoder)
        model.teacher.encoder.write(draft, _TEACHER)


def load(source: Path, encoder_of: Callable[[Card], Encoder], device: str) -> SpanModel:
    with folder.opened(source, "tagger") as card:
        saved = load_file(source / _HEADS)
        tokenizer, frame = (source / folder.TOKENIZER).read_text("utf-8"), card.template
        cutter = Cutter(tokenizer, frame.opening, frame.closing, frame.max_length)
        store = Store(**load_file(source / _VECTORS)) if _VECTORS in card.checksums else None
        projections = _parts(saved, "projection", Projection) if "projection.mean" in saved else []
        own = None if "student" in card.settings else projections[0]
        reader, teacher = Reader(cutter, encoder_of(card), own, store), None
        if details := card.details.get("teacher"):
            cutter = Cutter(tokenizer, frame.opening, frame.closing, details["max_length"])
            encoder = OnnxEncoder(source, replace(card, details=details), device, _TEACHER)
            teacher = Reader(cutter, encoder, projections[0], store)
        robust, held_out = (Ensemble(_parts(saved, name, Head)) for name in ("robust", "held_out"))
        seen = Seen(saved["texts"], saved["labellings"], Names(saved["names"], saved["counts"]))
        taught = None
        if "checked_texts" in saved:
            heads, blends = _parts(saved, "self_trained", Head), _parts(saved, "blends", Blend)
            names = Names(saved["corrected_names"], saved["corrected_counts"])
            taught = Taught(Ensemble(heads), blends, saved["checked_texts"], names)
        taggers = Taggers(robust, held_out, saved["common_words"])
        evidence = Evidence(**card.details["evidence"])
        return SpanModel(
            card, reader, taggers, seen, evidence, card.details["backed"], taught, teacher
        )


def _tensors(model: SpanModel) -> dict[str, NDArray[Any]]:
    taggers, seen, taught = model.taggers, model.seen, model.taught
    projection = (model.teacher or model.reader).projection
    tensors = {
        **(_stacked("projection", [projection]) if projection else {}),
        **_stacked("robust", taggers.robust.heads),
        **_stacked("held_out", taggers.held_out.heads),
        "common_words": taggers.common_words,
        "texts": seen.texts,
        "labellings": seen.labellings,
        "names": seen.names.keys,
        "counts": seen.names.counts,
    }
    if taught:
        tensors |= _stacked("self_trained", taught.self_trained.heads)
        tensors |= _stacked("blends", taught.blends)
        tensors |= {"corrected_names": taught.names.keys, "corrected_counts": taught.names.counts}
        tensors["checked_texts"] = taught.checked_texts
    return {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}


def _stacked[Part: (Head, Blend, Projection)](name: str, parts: Sequence[Part]) -> Tensors:
    fields = zip(parts[0]._fields, zip(*parts, strict=True), strict=True)
    return {f"{name}.{field}": np.stack(values) for field, values in fields}


def _parts[Part: (Head, Blend, Projection)](
    saved: Tensors, name: str, kind: type[Part]
) -> list[Part]:
    stacks = (saved[f"{name}.{field}"] for field in kind._fields)
    return [kind(*values) for values in zip(*stacks, strict=True)]
