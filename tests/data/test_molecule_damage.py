import gzip

import numpy as np
import pytest

from shapezoo.data import InputError
from shapezoo.data.molecules import read_molecule
from tests.data.test_molecule_compounds import MOL2, V3000, XYZ, sdf
from tests.data.test_molecule_structures import ENTRY, as_cif
from tests.data.test_molecule_tables import COMPOUNDS

FILES = {
    "a.pdb": ENTRY.encode(),
    "a.pdb.gz": gzip.compress(ENTRY.encode(), mtime=0),
    "a.cif": as_cif(ENTRY).encode(),
    "a.sdf": sdf().encode(),
    "a.mol": V3000.encode(),
    "a.mol2": MOL2.encode(),
    "a.xyz": XYZ.encode(),
    "a.csv": COMPOUNDS.encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_refused_in_one_line_or_read_to_a_valid_molecule(tmp_path, name):
    rng, path, messages = np.random.default_rng(0), tmp_path / name, []
    for _ in range(30 if name == "a.csv" else 120):
        content = FILES[name]
        start = rng.integers(len(content))
        end = start + rng.choice([0, 1, 20, len(content)])
        noise = rng.choice(list(b' \n-.09?xC"\xe9\0'), rng.integers(3)).tolist()
        path.write_bytes(content[:start] + bytes(noise) + content[end:])
        try:
            molecule = read_molecule(path)
        except InputError as error:
            messages.append(str(error))
        else:
            assert molecule.size
            assert np.isfinite(molecule).all()
            assert molecule.get_index("point").is_unique
    assert messages
    assert all(message.startswith(str(path)) and "\n" not in message for message in messages)
