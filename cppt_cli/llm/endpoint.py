"""An OpenAI-compatible server, sent only what the user has named."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from cppt_cli.errors import CpptError, InputError
from cppt_cli.extras import require
from cppt_cli.llm.chat import Chat, LlmSettings, Reply
from cppt_cli.records.exact_json import loads
from cppt_cli.records.tokens import without_surrogates

_LOOPBACK = re.compile(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}")
_ABOUT_ONE_REQUEST = (400, 413, 422)
_NOT_TRANSIENT = {
    **dict.fromkeys((401, 403), "Check the key, and name its variable with --api-key-env."),
    **dict.fromkeys((404, 405), "Check --llm, and --url, which most often ends in /v1."),
    **dict.fromkeys(range(300, 400), "Redirects are not followed: give --url the final address."),
}


class Endpoint:
    batch_size = 1

    def __init__(self, url: str, settings: LlmSettings) -> None:
        require("openai")
        host = _host(url)
        self.identity, self.concurrency = (
            f"{url.rstrip('/')} {settings.model}",
            settings.concurrency,
        )
        self._url, self._key = url, _read_key(settings.key_variable)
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
                max_retries=settings.retries,
                timeout=settings.timeout,
                http_client=transport,
            )
        if not self._key:
            self._options["extra_headers"] = {"Authorization": openai.Omit()}

    def answer(self, chats: Sequence[Chat]) -> list[Reply]:
        return [self._ask(chat, self._options) for chat in chats]

    def _ask(self, chat: Any, options: dict[str, Any]) -> Reply:
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                messages=chat, **options
            )
        except openai.APIStatusError as error:
            if error.param == "max_tokens" and "max_tokens" in options:
                # OpenAI's reasoning models know only the newer name; many servers only the older.
                renamed = {**options, "max_completion_tokens": options["max_tokens"]}
                del renamed["max_tokens"]
                self._options = renamed
                return self._ask(chat, renamed)
            status = error.status_code
            cause = (
                f"status {status}: {' '.join(self._redacted(error.response.text).split())[:200]}"
            )
            if status in _ABOUT_ONE_REQUEST:
                return Reply("", failure=cause)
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
        return self._read(response.content)

    def _read(self, body: bytes) -> Reply:
        try:
            content = loads(body)
            choice, usage = content["choices"][0], content.get("usage") or {}
            return Reply(
                self._redacted(without_surrogates(choice["message"]["content"] or "")),
                int(usage.get("prompt_tokens") or 0),
                int(usage.get("completion_tokens") or 0),
                cut=choice.get("finish_reason") == "length",
            )
        except (InputError, LookupError, TypeError, ValueError, AttributeError):
            return Reply("", failure="the server's response is not a chat completion")

    def _redacted(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        return text.replace(self._key, "[key]") if self._key else text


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
