"""Making, opening and running models."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cppt_cli.api import inputs
from cppt_cli.api.inputs import Location, Records
from cppt_cli.api.outputs import naming_keywords, with_same_keys
from cppt_cli.errors import InputError
from cppt_cli.jobs import exports, models
from cppt_cli.jobs import predict as prediction
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Silent
from cppt_cli.records.fields import Fields
from cppt_cli.records.problems import shown
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.stream import DEFAULTS, ReadOptions

if TYPE_CHECKING:
    from cppt_cli.jobs.predict import Predictor

SILENT, SETTINGS = Silent(), Settings()


@naming_keywords
def train(
    records: Records,
    out: Location,
    *,
    dev: Records | None = None,
    only: Literal["types"] | None = None,
    settings: Settings = SETTINGS,
    read: ReadOptions = DEFAULTS,
) -> list[Json]:
    """Fit a model, save it in `out`, and return its evaluations."""
    if only not in (None, "types"):
        raise InputError(f'`only` is {shown(only)}. Make it "types" or None.')
    lines: list[Json] = []
    held_out = (
        None if dev is None else inputs.once(dev, inputs.with_tag_names(read, dev, records), "dev")
    )
    with inputs.many_times(records, read) as parsed:
        settings = inputs.plain_settings(settings)
        models.train(parsed, Path(out), held_out, settings, SILENT, lines.append, bool(only))
    return lines


@naming_keywords
def export_onnx(
    model: Location,
    out: Location,
    *,
    precision: str = "int8",
    calibrate: Records | None = None,
    distill: bool = False,
    student: str = Settings.student,
    device: str = "auto",
    read: ReadOptions = DEFAULTS,
) -> Json:
    """Export a trained model, and return the figures of its parity and speed.

    With `distill`, a student learns from the `calibrate` records and is exported in its place.
    """
    read = dataclasses.replace(read, bare=True) if distill else read
    records = None if calibrate is None else inputs.once(calibrate, read, "calibrate")
    if distill:
        return exports.export_student(
            Path(model), Path(out), precision, records or (), student, device, SILENT
        )
    return exports.export_onnx(Path(model), Path(out), precision, records, SILENT)


@naming_keywords
def load(model: "Location | Predictor", device: str = "auto") -> "Predictor":
    """Open a model folder of any kind once, to pass as `model` to many calls."""
    if isinstance(model, str | PathLike):
        return prediction.open_predictor(Path(model), device)
    return model


@naming_keywords
def predict(
    records: Iterable[Mapping[str, Any] | str] | Location,
    model: "Location | Predictor",
    *,
    replace: bool = False,
    device: str = "auto",
    read: ReadOptions = DEFAULTS,
) -> Iterator[Json]:
    """Yield each record with labels where it had none. A string in a list is a text."""
    read, text = inputs.with_tag_names(read, records), Fields(read.fields).text
    if isinstance(records, str | PathLike):
        parsed = prediction.records_or_lines([str(records)], prediction.lenient(read))
    else:
        inputs.refuse_one_dict(records, "records")
        given = ({text: item} if isinstance(item, str) else item for item in records)
        parsed = inputs.once(given, prediction.lenient(read))
    results = prediction.predict(parsed, load(model, device), read, replace, Counter(), SILENT)
    return with_same_keys(results, {})
