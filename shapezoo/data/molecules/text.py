"""The text of a molecule file."""

import io
from pathlib import Path

from ..errors import InputError
from ..records import _read_bytes


def read_text(path: Path) -> str:
    """The unpacked file with LF line ends. A stray byte in a remark does not spoil the atoms."""
    content = _read_bytes(path)
    if b"\0" in content:
        raise InputError(f"{path}: is binary or UTF-16, not UTF-8 text")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
    if not text or text.isspace():
        raise InputError(f"{path}: is empty")
    return text
