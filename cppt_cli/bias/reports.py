"""Reading the kappas that `bias kappa`, `bias matrix` and `bias probe-llm` have reported."""

from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.records.reports import read_report
from cppt_cli.records.source import display_name


def read_type_kappas(path: str) -> dict[str, float | None]:
    """κ_T by type, from the output of `bias kappa` or `bias matrix`."""

    def kappa_of(line: dict[str, Any]) -> tuple[str, float | None] | None:
        if line.get("scope") != "type":
            return None
        return str(line["type"]), None if line["kappa_t"] is None else float(line["kappa_t"])

    remedy = "Give the output of `cppt bias matrix` or `cppt bias kappa`."
    if kappas := dict(read_report(path, kappa_of, f"a line of kappas. {remedy}")):
        return kappas
    raise InputError(
        f"{display_name(path)}: no line has a type's kappa_t. {remedy} If it is that, its raters "
        "marked nothing: train them on more texts."
    )


def read_dataset_kappa(path: str, name: str | None) -> float:
    """κ_D from `bias probe-llm`, where the most shots count, or from `bias kappa`."""

    def kappa_of(line: dict[str, Any]) -> tuple[int, float, str | None] | None:
        if line.get("scope") in ("type", "rater") or "kappa_d" not in line:
            return None
        dataset = str(line["dataset"]) if "dataset" in line else None
        # It is undefined where the raters agree on everything, and F1 - 1 is 0.
        return int(line.get("shots", 0)), float(line["kappa_d"] or 0), dataset

    remedy = "Give --kappa-d the output of `cppt bias probe-llm`, or a number."
    by_shots = sorted(
        read_report(path, kappa_of, f"a line of kappas. {remedy}"), key=lambda entry: entry[:2]
    )
    kappas = {dataset: kappa for _, kappa, dataset in by_shots}
    if not kappas:
        raise InputError(f"{path}: no line has a kappa_d. {remedy}")
    if name in kappas:
        return kappas[name]
    if len(kappas) == 1 and (name is None or None in kappas):
        return kappas.popitem()[1]
    raise InputError(
        f"{path}: give --name one of its datasets: {', '.join(sorted(map(str, kappas)))}."
    )
