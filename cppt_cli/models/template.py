"""How a model's text is framed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Template:
    """What turning text into a model's input takes, besides the tokenizer."""

    opening: list[int] = field(default_factory=list)
    closing: list[int] = field(default_factory=list)
    max_length: int = 0
    """In tokens, with the opening and the closing."""
    mask: int = 0
    filler: int = 0
    """Stands where a soft token or an unreadable piece of text goes."""
    context: int = 0
    """The most words on each side of a mention."""
    budget: int = 0
    """The most tokens on both sides together, if not 0."""
    masks: int = 0
    brief: bool = False
    """A student's prompt: the masks stand round the mention, and there is no question."""
    negated: bool = True
    """[NMASK]'s logit is negated: in a student, and in format 1, whose cards lack this field."""
