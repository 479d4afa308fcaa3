"""Replies on disk, so that no question is paid for twice."""

import os
import sqlite3
from pathlib import Path
from threading import Lock

from cppt_cli.errors import InputError
from cppt_cli.llm.chat import Reply


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "cppt", "replies.sqlite")


class ReplyCache:
    """Questions are kept only as hashes. Without a file, it lasts as long as the run."""

    def __init__(self, file: Path | None) -> None:
        self._lock = Lock()
        try:
            if file and not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(0o600)
            self._table = sqlite3.connect(
                file or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            self._table.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS replies_1 (key BLOB PRIMARY KEY, text TEXT, cut INT)"
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{file}: cannot keep replies there ({error}). Give --cache another file, or "
                "use --no-cache."
            ) from None

    def get(self, key: bytes) -> Reply | None:
        with self._lock:
            query = "SELECT text, cut FROM replies_1 WHERE key = ?"
            row = self._table.execute(query, (key,)).fetchone()
        return Reply(row[0], cut=bool(row[1])) if row else None

    def put(self, key: bytes, reply: Reply) -> None:
        with self._lock:
            query = "INSERT OR REPLACE INTO replies_1 VALUES (?, ?, ?)"
            self._table.execute(query, (key, reply.text, reply.cut))

    def close(self) -> None:
        self._table.close()
