"""From one mention's scores to its corrected labels."""

from collections.abc import Iterable
from dataclasses import dataclass

from cppt_cli.errors import InputError
from cppt_cli.models.settings import DEFAULT_EPS
from cppt_cli.records.mention import Mention
from cppt_cli.records.scores import BULKY, Note, chances, delta
from cppt_cli.records.shapes.base import Labels

MARGINS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1.0)
"""The values of ε that are compared for users."""

_OUTDATED = ("disputed", "suspected", "suspected_confidence")


@dataclass(frozen=True)
class Rule:
    name: str = "safe"
    eps: float | None = None
    """None is 0.2; for the paper's rule, the margin that the scores' model was fitted with."""
    recall: bool = True
    remove: bool = True

    def __post_init__(self) -> None:
        if self.name not in ("safe", "paper"):
            raise InputError(f'there is no rule "{self.name}". Choose safe or paper.')
        if self.eps is not None and not 0 <= self.eps <= 1:
            raise InputError(f"--eps is {self.eps}. Give a margin from 0 to 1.")

    def disputed(self, note: Note, names: Iterable[str]) -> list[str]:
        """Those of `names` that the masks disagree about."""
        if "fit" not in note:
            return []
        scores, eps = note["scores"], note["fit"]["eps"] if self.eps is None else self.eps
        return [name for name in names if name in scores and delta(scores[name]) > eps]

    def labels(self, mention: Mention, note: Note) -> Labels:
        """Given labels keep their order, and new ones follow."""
        if "checked" in note:
            return tuple(note["checked"])
        if "scores" not in note:
            return mention.labels
        if self.name == "paper":
            return _in_order(mention, self._paper(mention, note))
        if mention.labels and not _is_backed(note):
            return mention.labels
        return _in_order(mention, self._safe(mention, note))

    def suspected(self, mention: Mention, note: Note) -> Labels | None:
        """Other labels that may be right, but lack the evidence to be applied."""
        if "checked" in note or "scores" not in note or self.name == "paper":
            return None
        if _is_backed(note):
            return None
        doubt = tuple(note.get("suspected", ())) or _in_order(mention, self._safe(mention, note))
        return doubt if set(doubt) != set(self.labels(mention, note)) else None

    def _paper(self, mention: Mention, note: Note) -> set[str]:
        """Section 3.3: recall what either mask predicts, then drop what they disagree about."""
        scores, chosen = note["scores"], set(mention.labels)
        if self.recall:
            chosen |= {name for name, s in scores.items() if s["p"] >= 0.5 or s["n"] < 0.5}
        if self.remove:
            chosen.difference_update(self.disputed(note, chosen))
        if mention.single and len(chosen) > 1:
            return {max(sorted(chosen), key=lambda name: scores.get(name, {"p": 2})["p"])}
        return chosen

    def _safe(self, mention: Mention, note: Note) -> set[str]:
        given, chance = set(mention.labels), chances(note)
        if given and given.isdisjoint(chance):
            return given

        def likeliest(names: set[str]) -> set[str]:
            return {max(sorted(names), key=lambda name: chance.get(name, 1))}

        single = mention.single or note["fit"]["single"]
        needed = 0.5 if single else self._least_chance
        likely = {name for name, c in chance.items() if c > needed}
        kept = given - (chance.keys() - likely) if self.remove else given
        new = likely - given if self.recall else set()
        if single:
            chosen = kept if len(given) == 1 else given
            chosen = chosen or (new and likeliest(new))
        else:
            chosen = kept | new
        if not chosen and (given or self.recall):
            chosen = likeliest(given or set(chance))
        if single:
            return chosen
        parents = (note.get("trusted") or note["fit"]).get("parents", {})
        whole = chosen.union(*[parents[name] for name in chosen if name in parents])
        return whole if self.recall else whole & given

    @property
    def _least_chance(self) -> float:
        """Of a label that stays or is added. ε weighs a missing label against a wrong one."""
        return 0.5 if self.eps is None else DEFAULT_EPS / (DEFAULT_EPS + self.eps)

    def correct(self, mention: Mention, note: Note, keep_scores: bool) -> tuple[Labels, Note]:
        """The labels, and the note that explains them."""
        labels, given, result = self.labels(mention, note), mention.labels, note.copy()
        for key in _OUTDATED if keep_scores else _OUTDATED + BULKY:
            result.pop(key, None)
        if disputed := self.disputed(note, given):
            result["disputed"] = disputed
        if doubt := self.suspected(mention, note):
            sure = note.get("suspected_confidence") or confidence(given, doubt, note)
            result |= {"suspected": list(doubt), "suspected_confidence": sure}
        if set(labels) == set(given):
            result["added"], result["removed"] = [], []
            return given, result
        added, removed = changes(given, labels)
        result["added"] = [self._edit(name, note, True) for name in added]
        result["removed"] = [self._edit(name, note, False) for name in removed]
        return labels, result | {"original": list(given)}

    def _edit(self, name: str, note: Note, added: bool) -> Note:
        if "checked" in note:
            return {"type": name, "reason": "checked"}
        if self.name == "paper":
            removal = "disputed" if self.disputed(note, [name]) else "replaced"
            return {"type": name, "reason": "recalled" if added else removal}
        chance = chances(note).get(name, 0.0)
        if not added:
            return {"type": name, "reason": "rejected", "confidence": round(1 - chance, 4)}
        reason = "predicted" if chance > min(self._least_chance, 0.5) else "required"
        return {"type": name, "reason": reason, "confidence": chance}


def changes(old: Labels, new: Labels) -> tuple[list[str], list[str]]:
    """The labels that were added, and those that were removed."""
    had, has = set(old), set(new)
    return [name for name in new if name not in had], [name for name in old if name not in has]


def confidence(old: Labels, new: Labels, note: Note) -> float:
    """That of the least sure part of the change."""
    chance = chances(note) if "scores" in note else {}
    added, removed = changes(old, new)
    parts = [chance.get(name, 0.0) for name in added]
    parts += [1 - chance.get(name, 0.0) for name in removed]
    return round(min(parts, default=1.0), 4)


def _is_backed(note: Note) -> bool:
    """By the file's own evidence or by checked records. Format 1 put that into the posterior."""
    return (note.get("trusted") or note["fit"]).get("backed", True)


def _in_order(mention: Mention, chosen: set[str]) -> Labels:
    kept = [name for name in mention.labels if name in chosen]
    return (*kept, *sorted(chosen.difference(kept)))
