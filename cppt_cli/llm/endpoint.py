"""An OpenAI-compatible server, sent only what the user has named."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from cppt_cli.errors import CpptError, InputError
from cppt_cli.extras import require
from cppt_cli.llm.chat import Chat, LlmSettings, Reply
from cppt_cli.llm.retries import retry_wait
from cppt_cli.monitor import Monitor
from cppt_cli.records.exact_json import loads
from cppt_cli.records.tokens import without_surrogates

_LOOPBACK = re.compile(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}")
_ABOUT_ONE_REQUEST = (400, 403, 413, 422)
"""Moderation answers 403 to one input. A key that is forbidden gets it for every input."""
_NO_CREDIT, _WORTH_MENTIONING_SECONDS = 402, 10
_NOT_TRANSIENT = {
    401: "Check the key, and name its variable with --api-key-env.",
    _NO_CREDIT: "The account has no credit left. Add some, and run the command again.",
    **dict.fromkeys((404, 405), "Check --llm, and --url, which most often ends in /v1."),
    **dict.fromkeys(range(300, 400), "Redirects are not followed: give --url the final address."),
}


class Endpoint:
    batch_size = 1

    def __init__(self, url: str, settings: LlmSettings, monitor: Monitor) -> None:
        require("openai")
        host = _host(url)
        self.identity, self.concurrency = (
            f"{url.rstrip('/')} {settings.model}",
            settings.concurrency,
        )
        self._url, self._key = url, _read_key(settings.key_variable)
        self._retries, self._monitor, self._stopped = settings.retries, monitor, Event()
        self._options: dict[str, Any] = {
            "model": settings.model,
            "temperature": settings.temperature,
            "max_tokens": settings.max_tokens,
        }
        if settings.temperature:
            self._options["seed"] = settings.seed
        with _without_openai_variables():
            import openai

            # A redirect, or a proxy in front of a local server, would take the text elsewhere.
            transport = openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not _LOOPBACK.fullmatch(host)
            )
            self._client = openai.OpenAI(
                base_url=url,
                api_key=self._key or "none",
                # Its own retries are silent, cannot be stopped, and wait two minutes at most.
                max_retries=0,
                timeout=settings.timeout,
                http_client=transport,
            )
        if not self._key:
            self._options["extra_headers"] = {"Authorization": openai.Omit()}

    def answer(self, chats: Sequence[Chat]) -> list[Reply]:
        return [self._ask(chat, self._options) for chat in chats]

    def stop(self) -> None:
        self._stopped.set()

    def _ask(self, chat: Any, options: dict[str, Any]) -> Reply:
        import openai

        try:
            return self._read(self._post(chat, options))
        except openai.APIStatusError as error:
            if error.param == "max_tokens" and "max_tokens" in options:
                # OpenAI's reasoning models know only the newer name; many servers only the older.
                renamed = {**options, "max_completion_tokens": options["max_tokens"]}
                del renamed["max_tokens"]
                self._options = renamed
                return self._ask(chat, renamed)
            cause = f"status {error.status_code}: {self._excerpt(error.response.text)}"
            if (status := _status(error)) in _ABOUT_ONE_REQUEST:
                return Reply("", failure=cause, status=status)
            if status in _NOT_TRANSIENT:
                raise InputError(f"{self._url}: {cause}. {_NOT_TRANSIENT[status]}") from None
            raise CpptError(
                f"{self._url}: {cause}. Run the command again later, or lower --concurrency."
            ) from None
        except openai.APIConnectionError as error:
            cause = self._redacted(str(error.__cause__ or error)).rstrip(".")
            raise CpptError(
                f"{self._url}: no answer ({cause}). Check the server, or raise --timeout."
            ) from None

    def _post(self, chat: Any, options: dict[str, Any]) -> bytes:
        import openai

        completions, attempt = self._client.chat.completions.with_raw_response, 0
        while True:
            try:
                return completions.create(messages=chat, **options).content
            except openai.APIError as error:
                if isinstance(error, openai.APIStatusError):
                    wait = retry_wait(_status(error), error.response.headers, attempt)
                else:
                    wait = retry_wait(None, {}, attempt)
                if wait is None or attempt == self._retries:
                    raise
                if wait > _WORTH_MENTIONING_SECONDS:
                    self._monitor.say(f"Waiting {wait:,.0f} s, as the server asks.")
                if self._stopped.wait(wait):
                    raise
            attempt += 1

    def _read(self, body: bytes) -> Reply:
        try:
            content = loads(body)
            usage, choice = content.get("usage") or {}, (content.get("choices") or [{}])[0]
            asked, written = (int(usage.get(f"{n}_tokens") or 0) for n in ("prompt", "completion"))
            finish, error = choice.get("finish_reason"), content.get("error") or choice.get("error")
            # A gateway has sent its 200 by the time that the model behind it fails.
            if error or finish == "error":
                cause = error.get("message", error) if isinstance(error, dict) else error
                failure = f"the server reports an error: {self._excerpt(cause or 'no cause given')}"
                return Reply("", asked, written, failure=failure)
            text, refusal = _text_and_refusal(choice["message"])
            if refusal or finish == "content_filter":
                return Reply("", asked, written, refusal=self._excerpt(refusal or "content filter"))
            return Reply(self._redacted(text), asked, written, cut=finish == "length")
        except InputError, LookupError, TypeError, ValueError, AttributeError:
            return Reply("", failure="the server's response is not a chat completion")

    def _excerpt(self, said: object) -> str:
        return " ".join(self._redacted(str(said)).split())[:200]

    def _redacted(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        return without_surrogates(text.replace(self._key, "[key]") if self._key else text)


def _status(error: Any) -> int:
    """OpenAI reports an empty account as a rate limit."""
    return _NO_CREDIT if error.code == "insufficient_quota" else error.status_code


def _text_and_refusal(message: dict[str, Any]) -> tuple[str, str]:
    """The content is a string, or a list of parts, among which a model's reasoning may be."""
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [content]
    typed = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    text, refusal = (
        "".join(part[kind] for part in typed if part["type"] == kind)
        for kind in ("text", "refusal")
    )
    return text, message.get("refusal") or refusal


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        usable = False
    # The value is not repeated: what is wrong with it may be a secret in it.
    if not usable or not parts.hostname or "@" in parts.netloc or parts.query:
        raise InputError(
            "--url must look like http://localhost:8000/v1, with no password or query in it. "
            "A key goes in a variable that --api-key-env names."
        )
    return parts.hostname


def _read_key(variable: str | None) -> str | None:
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch("[!-~]+", key):
        raise InputError(
            "the variable that --api-key-env names is not set, or holds no usable key. Export it, "
            "and give its name, not its value."
        )
    return key


@contextmanager
def _without_openai_variables() -> Iterator[None]:
    """The package takes keys, an organisation, a project, headers and a log level from these."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
