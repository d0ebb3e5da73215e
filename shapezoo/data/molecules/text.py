"""The text of a molecule file, in and out."""

import io
import os
from pathlib import Path

from ..errors import InputError
from ..records import read_bytes
from ..writing import replacing


def read_text(path: Path) -> str:
    """The unpacked file with LF line ends. A stray byte in a remark does not spoil the atoms."""
    content = read_bytes(path)
    if b"\0" in content:
        raise InputError(f"{path}: is binary or UTF-16, not UTF-8 text")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
    if not text or text.isspace():
        raise InputError(f"{path}: is empty")
    return text


def write_text(path: str | os.PathLike[str], text: str) -> Path:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return Path(path)
