"""All file reading and writing, and the bundled data sets."""

from .curves import read_curves
from .errors import InputError
from .examples import example_path, load_curves
from .writing import write_table

__all__ = ["InputError", "example_path", "load_curves", "read_curves", "write_table"]
