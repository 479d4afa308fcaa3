"""Model folders of every kind: one is written whole or not at all, and checked when opened."""

import errno
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

from cppt_cli.errors import CpptError, InputError
from cppt_cli.models.card import CARD, Card, Kind

TOKENIZER = "tokenizer.json"
TORCH_WEIGHTS = "model.safetensors"
ONNX_GRAPH = "model.onnx"
REFERENCE = "reference.safetensors"
JUDGE = "judge.safetensors"
FAST_COPY = "int8"
"""Inside a torch folder: the same model as an ONNX folder."""
TEACHER, ASKS_TEACHER = "teacher", "asks_teacher"
"""Inside the folder of a typing student that needs it: its teacher's, and the card's mark."""
_USUAL_FILES = {CARD, TOKENIZER, TORCH_WEIGHTS, ONNX_GRAPH, JUDGE}


def read_card(folder: Path, *kinds: Kind) -> Card:
    """A look at what a folder holds, which reads none of its other files."""
    with reading(folder):
        return Card.read(folder, *kinds)


@contextmanager
def opened(folder: Path, *kinds: Kind) -> Iterator[Card]:
    """Yields the card of a folder whose files are intact. Read them inside the block."""
    card = read_card(folder, *kinds)
    with reading(folder):
        for name, expected in card.checksums.items():
            if _checksum(folder / name) != expected:
                raise ValueError(f"{name} is not the file that was saved with {CARD}")
        yield card


@contextmanager
def writing(folder: Path, card: Card) -> Iterator[Path]:
    """Yields a draft folder for the model's files. With the card, it then replaces `folder`."""
    with _replacing(folder) as draft:
        yield draft
        files = sorted(file for file in draft.iterdir() if file.name not in (CARD, TEACHER))
        checksums = {file.name: _checksum(file) for file in files}
        digest = blake2b(str(checksums).encode(), digest_size=8).hexdigest()
        replace(card, id=card.id or digest, checksums=checksums).write(draft)


def fastest(folder: Path, device: str) -> Path:
    """The folder to run: the model's int8 copy if it has one, unless a GPU is asked for."""
    if device not in ("auto", "cpu") or not _has_fast_copy(folder):
        return folder
    with opened(folder):
        return folder / FAST_COPY


def copy(source: Path, target: Path) -> None:
    with writing(target, read_card(source)) as draft:
        shutil.copytree(source, draft, dirs_exist_ok=True)


def add_teacher(student: Path, teacher: Path) -> None:
    card = read_card(student)
    with writing(student, replace(card, details=card.details | {ASKS_TEACHER: True})) as draft:
        shutil.copytree(student, draft, dirs_exist_ok=True)
        shutil.copytree(teacher, draft / TEACHER)


def check_target(folder: Path) -> None:
    """Refuse, before any work, a place where a model would replace something else."""
    if not folder.exists():
        return
    names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else {folder.name}
    others = names - _USUAL_FILES if CARD in names else names
    inner = [FAST_COPY] if _has_fast_copy(folder) else []
    with suppress(InputError):
        card = read_card(folder)
        others -= card.checksums.keys()
        inner += [TEACHER] if ASKS_TEACHER in card.details else []
    for name in inner:
        check_target(folder / name)
        others.discard(name)
    if others:
        raise InputError(
            f"{folder}: a model would replace other files there, such as {min(others)}. "
            "Name a new or empty folder."
        )


@contextmanager
def resumable(folder: Path) -> Iterator[Path]:
    """Yields where one run keeps its work on `folder`. If the block fails, the work stays."""
    from filelock import FileLock, Timeout

    work = folder.resolve().with_name(f".{folder.resolve().name}.cppt-resume")
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another run is training into this folder. Wait for it, or name another."
        ) from None
    try:
        yield work
    finally:
        lock.release()
        (work / "lock").unlink(missing_ok=True)
        with suppress(OSError):
            work.rmdir()
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """The libraries that read a folder's files each fail in their own way on a damaged one."""
    try:
        yield
    except CpptError, MemoryError, ImportError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(
            f"{folder}: the model folder is damaged ({cause}). Copy it again, or train a new one."
        ) from None


@contextmanager
def naming_a_full_disk(place: Path) -> Iterator[None]:
    """safetensors and tokenizers give the system's error only as text, in errors of their own."""
    try:
        yield
    except Exception as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if getattr(error, "errno", None) == code or f"(os error {code})" in str(error):
                raise OSError(code, os.strerror(code), str(place)) from None
        raise


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Yields a draft folder, which takes the place of `folder` if the block succeeds."""
    check_target(folder)
    target = folder.resolve()
    draft, old = (target.with_name(f".{target.name}.{os.getpid()}.{n}") for n in ("new", "old"))
    try:
        with naming_a_full_disk(folder):
            draft.mkdir(parents=True)
            yield draft
            for file in filter(Path.is_file, draft.rglob("*")):
                # safetensors writes files that only their owner can read.
                file.chmod(draft.stat().st_mode & 0o666)
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
        check_target(target)
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _has_fast_copy(folder: Path) -> bool:
    """An export's id is that of its source, with the precision after it."""
    inner = folder / FAST_COPY
    both = (folder / CARD).is_file() and (inner / CARD).is_file()
    return both and read_card(inner).id == f"{read_card(folder).id}-{FAST_COPY}"


def _checksum(file: Path) -> str:
    """CRC-32 finds accidents, and is quick enough to run over the weights at every start."""
    crc = 0
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            crc = zlib.crc32(block, crc)
    return f"crc32:{crc:08x}"
