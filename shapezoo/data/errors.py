"""The error for input that a user must mend, and the pieces of its messages."""

from collections.abc import Iterable

MAX_CELLS = 50_000_000


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the place and the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


def quote(text: str) -> str:
    """A user's text, shortened and with control characters made visible."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(names: Iterable[object]) -> str:
    texts = [str(name) for name in names]
    shown = ", ".join(quote(text) for text in texts[:6])
    return shown if len(texts) <= 6 else f"{shown} and {len(texts) - 6} more"


def option(name: str) -> str:
    """An option as both the command and Python spell it."""
    return f"--{name.replace('_', '-')} ({name}=)"


def check_size(source: object, cells: int, what: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{source}: {what} make {cells:,} cells ({8 * cells / 1e9:.1f} GB as numbers alone), "
            f"over the limit of {MAX_CELLS:,}"
        )
