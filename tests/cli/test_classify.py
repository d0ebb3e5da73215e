import numpy as np
import pandas as pd

import shapezoo as sz
from shapezoo.cli import main


def test_classify_cross_validates_and_predicts(tmp_path, capsys):
    table, out = pd.read_csv(sz.data.example_path("digit_views")), tmp_path / "out"
    table["digit"] = table["digit"].replace({3: "=three"})
    table[::5].to_csv(tmp_path / "fitted.csv", index=False)
    new = table[1::10].drop(columns="digit")
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    command = ["classify", str(tmp_path / "fitted.csv"), "--label", "digit", "-o", str(out)]
    command += ["--sources", "fac", "fou", "--predict", str(tmp_path / "new.csv"), "--seed", "1"]

    assert main([*command, "--cv", "--folds", "2", "--draws", "100", "--cores", "1"]) == 3
    assert "2-fold cross-validation" in capsys.readouterr().out
    predictions = pd.read_csv(out / "predictions.csv", dtype={"most_probable": str})
    truth = table["digit"][1::10].astype(str).replace({"=three": "'=three"})
    assert np.mean(predictions["most_probable"].values == truth.values) >= 0.85
    assert pd.read_csv(out / "weights.csv")["source"].tolist()[:3] == ["fac", "fou", "other"]
    assert main(["report", str(out / "posterior.nc"), "-o", str(tmp_path / "again")]) == 3
    for name in ("predictions.csv", "cross_validation.csv", "report.html"):
        assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()

    new.iloc[:, 1:].to_csv(tmp_path / "new.csv", index=False)
    assert main(command) == 2
    assert f"lacks '{new.columns[0]}'" in capsys.readouterr().err
