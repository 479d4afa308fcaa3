"""How long jobs tell their caller what they are doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class Monitor(Protocol):
    def say(self, text: str) -> None: ...

    def progress(
        self, description: str, total: int | None
    ) -> AbstractContextManager[Callable[[int], None]]: ...


class Silent:
    def say(self, text: str) -> None:
        pass

    def progress(
        self, description: str, total: int | None
    ) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda steps: None)
