"""Records through a network in bounded memory, with the network never waiting for Python."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import orjson

from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record

Pending = Callable[[], Sequence[Any]]
"""Waits for work that has been started, and gives a JSON value for each mention."""

_FIRST_WINDOW, _LARGEST_WINDOW = 64, 4096
_WINDOW_BYTES = 32 * 2**20
_WINDOW_CELLS = 4_000_000
_REMEMBERED_BYTES, _ENTRY_BYTES = 16 * 2**20, 300


def window_limit(types: int) -> int:
    """How many mentions are scored together; fewer when each has very many scores."""
    return max(min(_LARGEST_WINDOW, _WINDOW_CELLS // types), _FIRST_WINDOW)


def streamed(
    records: Iterable[Record], start: Callable[[Sequence[Mention]], Pending], limit: int
) -> Iterator[tuple[Record, list[Any]]]:
    """Each record with its mentions' results. A window is started before the last is written."""
    recent = _Recent(start)

    def parts() -> Iterator[tuple[Pending, list[Record]]]:
        """Each part's work, and the records that it completes."""
        for window in runs(records, limit):
            mentions = [mention for record in window for mention in record.mentions]
            for at in range(0, len(mentions) or 1, 2 * limit):
                end = at + 2 * limit
                yield recent.start(mentions[at:end]), window if end >= len(mentions) else []

    done: list[Any] = []
    nothing: tuple[Pending, list[Record]] = list, []
    for (finish, window), _ in pairwise(chain(parts(), [nothing])):
        done += finish()
        if window:
            results, done = iter(done), []
            for record in window:
                yield record, list(islice(results, len(record.mentions)))


class _Recent:
    """Spares the work for a mention that repeats a recent one, labels included.

    Results are kept as JSON, so that no two records share an object. When the newer half of them
    is full, the older half is forgotten.
    """

    def __init__(self, start: Callable[[Sequence[Mention]], Pending]) -> None:
        self._start, self._size = start, 0
        self._newer: dict[Hashable, bytes] = {}
        self._older: dict[Hashable, bytes] = {}

    def start(self, mentions: Sequence[Mention]) -> Pending:
        keys: list[Hashable] = [(mention.key(), mention.labels) for mention in mentions]
        newer, older = self._newer, self._older
        known = {key: kept for key in keys if (kept := newer.get(key) or older.get(key))}
        fresh = {key: m for key, m in zip(keys, mentions, strict=True) if key not in known}
        pending = self._start(list(fresh.values())) if fresh else list

        def finish() -> list[Any]:
            results = dict(zip(fresh, pending(), strict=True))
            # orjson leaves spare room after its output, which a copy drops.
            known.update({k: bytes(memoryview(orjson.dumps(v))) for k, v in results.items()})
            self._keep(known)
            return [results.pop(k) if k in results else orjson.loads(known[k]) for k in keys]

        return finish

    def _keep(self, results: dict[Hashable, bytes]) -> None:
        self._newer |= results
        self._size += sum(map(len, results.values())) + _ENTRY_BYTES * len(results)
        if self._size > _REMEMBERED_BYTES / 2:
            self._older, self._newer, self._size = self._newer, {}, 0


def runs(
    records: Iterable[Record], limit: int, first: int = _FIRST_WINDOW
) -> Iterator[list[Record]]:
    """Up to `limit` mentions each. They start short, so that the first lines come out soon."""
    window: list[Record] = []
    size, mentions, length = first, 0, 0
    for record in records:
        window.append(record)
        mentions += len(record.mentions) or 1
        length += len(record.raw or b"")
        if mentions >= size or length >= _WINDOW_BYTES:
            yield window
            window, size, mentions, length = [], min(size * 8, limit), 0, 0
    if window:
        yield window
