"""All file reading and writing, and the bundled data sets."""

from .curves import read_curves
from .errors import InputError
from .examples import example_path, load_curves, load_landmarks
from .landmarks import read_landmarks
from .writing import write_table

__all__ = [
    "InputError",
    "example_path",
    "load_curves",
    "load_landmarks",
    "read_curves",
    "read_landmarks",
    "write_table",
]
