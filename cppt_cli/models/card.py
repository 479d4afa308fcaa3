"""cppt.json, which says what a model folder holds."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import orjson

from cppt_cli.errors import InputError
from cppt_cli.models.migrations import from_format_1
from cppt_cli.models.template import Template

FORMAT = 2
CARD = "cppt.json"

Kind = Literal["typing", "tagger", "global-pointer", "rere", "generative", "adapter"]

_DESCRIPTIONS: dict[Kind, str] = {
    "typing": "a model of mentions' types, from `cppt train`",
    "tagger": "a span model, from `cppt train`",
    "global-pointer": "an entity extractor, from `cppt extract --save-model`",
    "rere": "a relation extractor, from `cppt extract --save-model`",
    "generative": "a generative extractor, from `cppt bias tune`",
    "adapter": "an adapter, from `cppt bias adapt`",
}


@dataclass(frozen=True, kw_only=True)
class Card:
    """It holds type names, and no other text of the user's."""

    kind: Kind = "typing"
    id: str = ""
    """Changes with the data, the settings and the export. Left empty, it comes from the files."""
    runtime: str = "torch"
    """Or the precision of an ONNX graph."""
    types: list[str]
    template: Template = field(default_factory=Template)
    frozen: int = 0
    """How many of the backbone's lower layers did not learn."""
    backbone: dict[str, Any] = field(default_factory=dict)
    """Its Hugging Face configuration."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those of the fit."""
    details: dict[str, Any] = field(default_factory=dict)
    """Whatever else this kind of model needs."""
    checksums: dict[str, str] = field(default_factory=dict)
    """Of the folder's other files, by name. Format 1 has none."""

    def write(self, folder: Path) -> None:
        content = asdict(self)
        # 0.1.0 takes any card with a "kind" for an extractor's, and would not ask for an upgrade.
        content = {"format": FORMAT, "model": content.pop("kind"), **content}
        options = orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE
        (folder / CARD).write_bytes(orjson.dumps(content, option=options))

    @classmethod
    def read(cls, folder: Path, *kinds: Kind) -> Card:
        """A card of any format, which must be of one of `kinds` if some are given."""
        if not (folder / CARD).is_file():
            raise InputError(
                f"{folder}: this is not a model folder (it has no {CARD}). Make one with "
                "`cppt train --out DIR`; a Hugging Face model goes after --backbone."
            )
        content = orjson.loads((folder / CARD).read_bytes())
        if (found := content.pop("format")) == 1:
            content = from_format_1(content)
        elif found != FORMAT:
            raise InputError(
                f"{folder}: the model has format {found}; this cppt reads up to {FORMAT}. "
                "Upgrade cppt."
            )
        kind, template = content.pop("model"), Template(**content.pop("template", {}))
        if kinds and kind not in kinds:
            wanted = "; or ".join(_DESCRIPTIONS[one] for one in kinds)
            raise InputError(f"{folder}: this is {_DESCRIPTIONS[kind]}. Name {wanted}.")
        return cls(kind=kind, template=template, **content)
