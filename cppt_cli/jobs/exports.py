"""`export-onnx`: a model, or a student of it, as an ONNX folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cppt_cli.errors import CpptError, ExportRefused, InputError
from cppt_cli.jobs.models import open_model
from cppt_cli.jobs.quickest import check_teacher_f1
from cppt_cli.jobs.sentence_scores import Sentences
from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.models.sampling import covering_sample, most_for_student
from cppt_cli.models.training_data import FEWEST_TO_CORRECT
from cppt_cli.monitor import Monitor
from cppt_cli.neural.export.probes import probe_mentions
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record
from cppt_cli.scoring.batching import Network
from cppt_cli.scoring.model import Model

PRECISIONS = ("int8", "fp16", "fp32")
_CHECKED = 200
_WORTH_A_COPY_BYTES = 40_000_000


def export_onnx(
    source: Path, out: Path, precision: str, records: Iterable[Record] | None, monitor: Monitor
) -> dict[str, Any]:
    """Without `records`, the export is checked on built-in probes."""
    card = _checked_card(source, out, precision)
    if card.runtime != "torch":
        raise InputError(f"{source}: this is an export already. Name a folder with torch weights.")
    if card.kind == "tagger":
        from cppt_cli.jobs import span_exports

        sentences = None if records is None else Sentences(records)
        return span_exports.export(source, out, precision, sentences, monitor)
    mentions = covering_sample(_mentions(records or ()), _CHECKED, seed=0).mentions
    if records is not None and not mentions:
        raise InputError("the --calibrate records have no mention. Name another file, or none.")
    from cppt_cli.neural.coprediction.network import load_network
    from cppt_cli.neural.export.typing_model import export

    def in_fp32(card: Card) -> Network:
        return load_network(source, card, None)

    figures = export(
        Model.open(source, in_fp32), out, precision, mentions or probe_mentions(), monitor
    )
    return figures | {"checked_on": "calibration" if mentions else "probes"}


def add_fast_copy(model: Path, records: Iterable[Record], device: str, monitor: Monitor) -> None:
    """Gives a folder that was just saved on a CPU the int8 copy that later runs will use."""
    weights = model / folder.TORCH_WEIGHTS
    if not weights.exists() or weights.stat().st_size < _WORTH_A_COPY_BYTES:
        return
    from cppt_cli.neural.training.device import Device

    if Device.choose(device).name == "cpu":
        monitor.say(f"Adding an int8 copy to {model}, which makes later runs quicker.")
        try:
            export_onnx(model, model / folder.FAST_COPY, "int8", records, monitor)
        except (CpptError, OSError) as error:
            # The model is saved and works, so this is no failure of the command.
            cause = error.cause if isinstance(error, ExportRefused) else error
            monitor.say(f"The model will run in torch: {cause}")


def export_student(
    source: Path,
    out: Path,
    precision: str,
    records: Iterable[Record],
    backbone: str,
    device: str,
    monitor: Monitor,
    effort: float = 1.0,
) -> dict[str, Any]:
    """`source` may be a torch or an ONNX folder. `records` need no labels.

    `effort` is the share of the usual training that a typing student gets.
    """
    card = _checked_card(source, out, precision)
    if card.kind == "tagger":
        from cppt_cli.jobs import span_exports

        sentences = Sentences(records)
        return span_exports.export_student(
            source, out, precision, sentences, backbone, device, monitor
        )
    size = most_for_student(len(card.types))
    sample = covering_sample(_mentions(records), size, card.settings["seed"]).mentions
    mentions = list({mention.key(): mention for mention in sample}.values())
    if len(mentions) < FEWEST_TO_CORRECT:
        raise InputError(
            f"--distill learns from your records, and these have {len(mentions)} distinct "
            f"mentions; {FEWEST_TO_CORRECT} are needed. Add records, with or without labels."
        )
    from cppt_cli.neural.export.distill import distill
    from cppt_cli.neural.export.typing_model import export
    from cppt_cli.neural.training.device import Device

    teacher = open_model(source, device if card.runtime == "torch" else "auto")
    student = distill(teacher, mentions, backbone, Device.choose(device), monitor, effort)
    check_teacher_f1(student.teacher_f1, "macro F1 on held-out mentions")
    figures = export(student.model, out, precision, student.checks[:_CHECKED], monitor)
    return figures | {
        "checked_on": "held-out",
        "distilled_from": len(mentions),
        "teacher_f1": round(student.teacher_f1, 4),
    }


def _checked_card(source: Path, out: Path, precision: str) -> Card:
    if precision not in PRECISIONS:
        raise InputError(f'there is no precision "{precision}". Choose {", ".join(PRECISIONS)}.')
    if source.resolve() == out.resolve():
        raise InputError(f"{out}: the export would replace its own source. Name another folder.")
    folder.check_target(out)
    return folder.read_card(source, "typing", "tagger")


def _mentions(records: Iterable[Record]) -> Iterator[Mention]:
    return (mention for record in records for mention in record.mentions)
