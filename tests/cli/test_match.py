import gemmi
import numpy as np
import pandas as pd
import pytensor
import pytest

from shapezoo.cli import main
from shapezoo.data.molecules import load_molecule, molecule_path, read_molecule

RUN = ["--seed", "1", "--cores", "1"]


@pytest.fixture(autouse=True)
def _uncompiled():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def test_two_proteins(tmp_path, capsys):
    files = [str(molecule_path(name)) for name in ("2gtl_B", "2gtl_A")]
    assert main(["match", *files, "--residues-a", "1-120", "-o", str(tmp_path), *RUN]) == 0
    assert "are related" in capsys.readouterr().out
    pairs, transform = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("pairs", "transform"))
    moved = read_molecule(tmp_path / "b_superposed.pdb")
    matrix = transform.filter(like="times_").to_numpy()
    expected = load_molecule("2gtl_A").values @ matrix.T + transform["plus"].to_numpy()
    np.testing.assert_allclose(moved, expected, atol=2e-3)
    fixed = load_molecule("2gtl_B").sel(point=list(pairs["point_a"])).values
    assert np.median(np.linalg.norm(moved.sel(point=list(pairs["point_b"])) - fixed, axis=1)) < 1.5

    chain = gemmi.read_structure(str(tmp_path / "b_superposed.pdb"))[0][0]
    shown = [residue["CA"][0].b_iso for residue in chain[: len(moved)]]
    points = pd.read_csv(tmp_path / "points.csv").query("set == 'b'")
    np.testing.assert_allclose(shown, points["match_probability"], atol=0.006)
    records = (tmp_path / "alignment.fasta").read_text().split(">")[1:]
    top, bottom = ("".join(record.splitlines()[1:]) for record in records)
    assert sum("-" not in column for column in zip(top, bottom, strict=True)) == len(pairs)
    assert "b_superposed.pdb" in (tmp_path / "view.pml").read_text()


def test_tables_with_awkward_names_leave_no_stale_files(tmp_path):
    names = ["=1+1", "$x^$", "<b>", *"uvwxyz"]
    points = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)), columns=["x", "y"])
    for stem, table in {"$a_": points, "b": -points}.items():
        table.assign(name=names).to_csv(tmp_path / f"{stem}.csv", index=False)
    out = tmp_path / "out"
    out.mkdir()
    (out / "alignment.fasta").write_text("from an earlier fit")
    files = [str(tmp_path / name) for name in ("$a_.csv", "b.csv")]
    assert main(["match", *files, "--known", "u=u", "-o", str(out), *RUN]) == 0
    assert list(pd.read_csv(out / "pairs.csv")["point_b"]) == ["'=1+1", *names[1:]]
    assert (out / "b_superposed.csv").exists()
    assert not (out / "alignment.fasta").exists()
    assert main(["match", str(out / "a_fixed.csv"), files[1], "-o", str(out)]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--known", "C1"], "--known must be like"), (["--chain-b", "Q"], "2gtl_A")],
)
def test_bad_options(arguments, message, capsys):
    assert main(["match", *[str(molecule_path("2gtl_A"))] * 2, *arguments]) == 2
    assert message in capsys.readouterr().err
