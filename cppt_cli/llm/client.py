"""Many questions to one model: a few at a time, answered in order, each asked once."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import blake2b
from http import HTTPStatus
from threading import Lock

import orjson

from cppt_cli.errors import CpptError, InputError
from cppt_cli.llm.cache import ReplyCache
from cppt_cli.llm.chat import Backend, Chat, LlmSettings, Reply
from cppt_cli.monitor import Monitor
from cppt_cli.terminal import counted

Pending = tuple[bytes, Future[Reply]]

_ROUNDS_AHEAD = 4
_MOST_ITEMS_AHEAD = 10_000
_FAILURES_IN_A_ROW = 20


@dataclass
class Usage:
    requests: int = 0
    reused: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0


class Client:
    def __init__(self, backend: Backend, settings: LlmSettings, monitor: Monitor) -> None:
        self.usage, self._monitor = Usage(), monitor
        self._backend, self._cache = backend, ReplyCache(settings.cache)
        seed = settings.seed if settings.temperature else None
        self._context = backend.identity, settings.temperature, seed, settings.max_tokens
        self._pool, self._lock = ThreadPoolExecutor(backend.concurrency), Lock()
        self._open: dict[bytes, Future[Reply]] = {}
        self._unsent: dict[bytes, tuple[Chat, Future[Reply]]] = {}
        self._failures: list[Reply] = []
        self._fatal: BaseException | None = None

    def ask[Item](
        self, items: Iterable[tuple[Item, Sequence[Chat]]]
    ) -> Iterator[tuple[Item, list[Reply]]]:
        """Each item with the replies to its chats. It reads only a little ahead."""
        most_open = _ROUNDS_AHEAD * self._backend.concurrency * self._backend.batch_size
        ahead: deque[tuple[Item, list[Pending]]] = deque()
        for item, chats in items:
            ahead.append((item, [self._submit(chat) for chat in chats]))
            while ahead and (
                len(self._open) >= most_open
                or len(ahead) >= _MOST_ITEMS_AHEAD
                or all(future.done() for _, future in ahead[0][1])
            ):
                yield self._collect(*ahead.popleft())
        while ahead:
            yield self._collect(*ahead.popleft())
        if self.usage.failed and self.usage.failed == self.usage.requests and not self.usage.reused:
            raise self._nothing_works()

    def close(self) -> None:
        """Requests under way are paid for, so their replies are awaited and kept."""
        self._backend.stop()
        self._pool.shutdown(wait=False, cancel_futures=True)
        if under_way := sum(future.running() for future in self._open.values()):
            self._monitor.say(
                f"Waiting for {counted(under_way, 'request')} under way, to keep the replies. "
                "Ctrl-C ends the run at once."
            )
        self._pool.shutdown()
        self._cache.close()

    def _submit(self, chat: Chat) -> Pending:
        key = blake2b(orjson.dumps([self._context, chat]), digest_size=20).digest()
        if key in self._open:
            self.usage.reused += 1
            return key, self._open[key]
        future: Future[Reply] = Future()
        if (known := self._cache.get(key)) and known.is_answer:
            self.usage.reused += 1
            future.set_result(known)
            return key, future
        self._open[key], self._unsent[key] = future, (chat, future)
        if len(self._unsent) >= self._backend.batch_size:
            self._send()
        return key, future

    def _send(self) -> None:
        self._pool.submit(self._answer, self._unsent)
        self._unsent = {}

    def _collect[Item](self, item: Item, pending: list[Pending]) -> tuple[Item, list[Reply]]:
        if any(key in self._unsent for key, _ in pending):
            self._send()
        replies = [future.result() for _, future in pending]
        for key, _ in pending:
            self._open.pop(key, None)
        return item, replies

    def _answer(self, batch: dict[bytes, tuple[Chat, Future[Reply]]]) -> None:
        """Runs in a worker. After a fatal error, what is queued is not sent."""
        try:
            if self._fatal:
                raise self._fatal
            for _, future in batch.values():
                future.set_running_or_notify_cancel()
            replies = self._backend.answer([chat for chat, _ in batch.values()])
            for (key, (_, future)), reply in zip(batch.items(), replies, strict=True):
                self._note(key, reply)
                future.set_result(reply)
        except BaseException as error:
            self._fatal = error
            for _, future in batch.values():
                if not future.done():
                    future.set_exception(error)

    def _note(self, key: bytes, reply: Reply) -> None:
        if reply.is_answer:
            self._cache.put(key, reply)
        with self._lock:
            self.usage.requests += 1
            self.usage.prompt_tokens += reply.prompt_tokens
            self.usage.reply_tokens += reply.reply_tokens
            self.usage.failed += reply.failure is not None
            self._failures = [*self._failures, reply] if reply.failure else []
            # On a second run, only the requests that failed before are left, and may fail again.
            if len(self._failures) >= _FAILURES_IN_A_ROW + self.usage.reused:
                raise self._nothing_works()

    def _nothing_works(self) -> CpptError:
        last = self._failures[-1]
        problem = f"the model answers no request ({last.failure})."
        if last.status == HTTPStatus.FORBIDDEN:
            return InputError(f"{problem} Check the key, and name its variable with --api-key-env.")
        return CpptError(f"{problem} Check --llm and its options.")
