import pytest

from shapezoo.data import read_curves


@pytest.fixture
def read(tmp_path):
    """Read curves from the given contents of a file."""

    def read(content, name="curves.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_curves(path, **options)

    return read
