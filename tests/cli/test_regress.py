import inspect

import numpy as np
import pandas as pd

import shapezoo as sz
from shapezoo.cli import main, regress
from shapezoo.models import shape_regression


def test_regress_joins_excludes_and_exports(tmp_path, capsys):
    rats, out = sz.data.load_landmarks("rats")[:40], tmp_path / "out"
    values = rats.values.copy()
    values[4, 2] = -1
    records = [
        f"LM=8\n{pd.DataFrame(shape).to_csv(sep=' ', header=False, index=False)}ID=r{number}\n"
        for number, shape in enumerate(values)
    ]
    (tmp_path / "rats.tps").write_text("".join(records))
    ages = pd.DataFrame(
        {"id": [f"r{n}" for n in range(40)], "age": rats["age_days"], "note": "=1+1"}
    )
    ages[::-1].to_csv(tmp_path / "ages.csv", index=False)
    command = ["regress", str(tmp_path / "rats.tps"), "--covariates", str(tmp_path / "ages.csv")]
    command += ["--formula", "log(age)", "--scale", "--exclude", "r1", "r2", "-o", str(out)]

    assert main([*command, "--seed", "1", "--factors", "1", "--cores", "1"]) == 0
    said = capsys.readouterr().out
    for phrase in ("Shape, without size", "38 specimens", "as asked: r1, r2", "coded -1"):
        assert phrase in said
    assert str(tmp_path) not in (out / "report.html").read_text(encoding="utf-8")

    aligned, scores = (pd.read_csv(out / f"{name}.csv") for name in ("aligned", "scores"))
    assert aligned.query("inferred")[["specimen", "landmark"]].values.tolist() == [["r4", 3]]
    expected = sz.geometry.procrustes(rats.drop_isel(specimen=[1, 2]))
    np.testing.assert_allclose(
        aligned[["x", "y"]], expected.aligned.values.reshape(-1, 2), atol=0.03
    )
    assert abs(np.corrcoef(scores["PC1"], expected.scores[:, 0])[0, 1]) > 0.999
    assert scores["age"].tolist() == ages["age"].drop([1, 2]).tolist()
    assert set(scores["note"]) == {"'=1+1"}
    assert pd.read_csv(out / "effects.csv")["effect"].tolist() == ["log(age)", "residual"]

    assert main([*command, "--group", "Rat"]) == 2
    assert "no covariate 'Rat'" in capsys.readouterr().err


def test_regress_has_every_option_of_the_reader_and_the_model():
    options = inspect.signature(regress).parameters
    for function in (sz.data.read_landmarks, shape_regression.build):
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
            assert name == "priors" or options[name].default == parameter.default
