"""Encoder output kept for reuse, in memory while it is small and otherwise on disk."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cppt_cli.models.folder import naming_a_full_disk
from cppt_cli.monitor import Monitor
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.workers import workers
from cppt_cli.scoring.batching import equal_length_batches

_IN_MEMORY_BYTES = 256 * 2**20

Encoded = Any
"""One text as a named tuple of integer sequences with `ids` among them: a Prompt, or Tokens."""
Encode = Callable[..., Tensor]
"""From the model, and a tensor [rows, length] for each field of a text, to [rows, ...]."""


class Tokens(NamedTuple):
    ids: Sequence[int]


class Cached:
    """One flat vector for each text."""

    def __init__(
        self, file: IO[bytes], starts: Sequence[int], sizes: Sequence[int], dtype: torch.dtype
    ) -> None:
        self._file, self._starts, self._sizes, self._dtype = file, starts, sizes, dtype
        self._turn = threading.Lock()

    def __getitem__(self, index: int) -> Tensor:
        with self._turn:
            self._file.seek(self._starts[index])
            stored = bytearray(self._file.read(self._sizes[index]))
        return torch.frombuffer(stored, dtype=self._dtype)


class Cache(ExitStack):
    """With a `folder`, files are named by their content, and an unfinished one is continued."""

    def __init__(
        self,
        folder: str | Path | None,
        model: nn.Module,
        model_id: str,
        device: Device,
        monitor: Monitor,
        dtype: torch.dtype = torch.bfloat16,
    ) -> None:
        super().__init__()
        self._folder, self._model, self._model_id = folder and Path(folder), model, model_id
        self._device, self._monitor, self._dtype = device, monitor, dtype
        self._place = Path(folder or tempfile.gettempdir())
        self._place.mkdir(parents=True, exist_ok=True)

    def has_room(self, values: int) -> bool:
        room = shutil.disk_usage(self._place).free // 2
        size = values * self._dtype.itemsize
        return size < room or (size < _IN_MEMORY_BYTES and not self._folder)

    def compute(
        self, title: str, texts: Sequence[Encoded], size: Callable[[int], int], encode: Encode
    ) -> Cached:
        """`encode` gives `size(length)` values for each text."""
        sizes = [size(len(text.ids)) * self._dtype.itemsize for text in texts]
        file = self.enter_context(self._open(title, texts, sum(sizes)))
        written, end, starts = file.seek(0, os.SEEK_END), 0, [0] * len(texts)
        missing = []
        for batch in equal_length_batches(texts, self._device.batch_tokens):
            for index in batch:
                starts[index], end = end, end + sizes[index]
            if end > written:
                missing.append(batch)

        def work(model: nn.Module, batch: list[int]) -> bytes:
            values = encode(model, *_tensors(texts, batch, self._device))
            return values.to("cpu", self._dtype).contiguous().view(torch.uint8).numpy().tobytes()

        with (
            self._monitor.progress(title, len(missing)) as advance,
            workers(self._model, self._device) as each,
            naming_a_full_disk(self._place),
        ):
            for batch, values in zip(missing, each(work, missing), strict=True):
                file.seek(starts[batch[0]])
                file.write(values)
                advance(1)
            file.flush()
        return Cached(file, starts, sizes, self._dtype)

    def _open(self, title: str, texts: Sequence[Encoded], size: int) -> IO[bytes]:
        if not self._folder:
            return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES if size < _IN_MEMORY_BYTES else 1)
        name = blake2b(f"{self._model_id} {self._device} {title} {size}".encode(), digest_size=12)
        for text in texts:
            name.update(_key(text))
        path = self._folder / f"{name.hexdigest()}.states"
        # States can be turned back into text, so only their owner may read them.
        path.touch(0o600)
        return path.open("r+b")


class FrozenStates:
    """The frozen layers' output by text. `lower` computes it, as [rows, length, width]."""

    def __init__(self, cache: Cache, lower: Encode, width: int) -> None:
        self._cache, self._lower, self._width = cache, lower, width
        self._found: dict[bytes, tuple[Cached, int]] = {}

    def add(self, texts: Sequence[Encoded]) -> None:
        """Computes what is missing, unless the disk lacks the room."""
        new = {key: text for text in texts if (key := _key(text)) not in self._found}
        if new and self._cache.has_room(sum(len(text.ids) for text in new.values()) * self._width):
            cached = self._cache.compute(
                "Encoding", list(new.values()), lambda length: length * self._width, self._lower
            )
            self._found |= {key: (cached, index) for index, key in enumerate(new)}

    def get(self, text: Encoded) -> Tensor | None:
        """[length, width]."""
        if (found := self._found.get(_key(text))) is None:
            return None
        cached, index = found
        return cached[index].view(-1, self._width)


def each_batch(
    texts: Sequence[Encoded], device: Device
) -> Iterator[tuple[list[int], list[Tensor]]]:
    """Indexes of texts of one length, with a tensor [rows, length] for each of their fields."""
    for batch in equal_length_batches(texts, device.batch_tokens):
        yield batch, _tensors(texts, batch, device)


def _tensors(texts: Sequence[Encoded], batch: Sequence[int], device: Device) -> list[Tensor]:
    fields = zip(*(texts[index] for index in batch), strict=True)
    return [torch.from_numpy(np.array(rows, np.int64)).to(device.name) for rows in fields]


def _key(text: Encoded) -> bytes:
    return b"".join(np.asarray(field, np.int32).tobytes() for field in text)
