import inspect

import numpy as np
import pandas as pd
import pytest

from shapezoo.cli import intensity, main
from shapezoo.data import read_points
from shapezoo.models import cox_process


def test_intensity_of_dated_events(tmp_path, capsys):
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", "2020-03-31")
    weather = pd.DataFrame({"date": days, "=rain": rng.standard_normal(len(days))})
    dates = days.repeat(rng.poisson(4 * np.exp(0.5 * weather["=rain"])))
    weather.to_csv(tmp_path / "weather.csv", index=False)
    (tmp_path / "calls.csv").write_text("\n".join(["date", "NA", *dates.strftime("%d %b %Y")]))
    out, command = tmp_path / "out", ["intensity", str(tmp_path / "calls.csv")]
    command += ["--covariates", str(tmp_path / "weather.csv"), "-o", str(out), "--drop-missing"]

    short = ["--seed", "1", "--cores", "1", "--chains", "2", "--draws", "400"]
    assert main([*command, "--window", "2020-01-01", "2020-03-31", *short]) in (0, 3)
    said = capsys.readouterr().out
    for phrase in ("2020-01-01 to 2020-03-31", "per day", "missing coordinate: 1 of"):
        assert phrase in said
    table, effect = pd.read_csv(out / "intensity.csv"), pd.read_csv(out / "effects.csv").iloc[0]
    assert pd.to_datetime(table["date"]).dt.normalize().tolist() == days.tolist()
    assert table["count"].tolist() == dates.value_counts().reindex(days, fill_value=0).tolist()
    assert table["mean"].sum() == pytest.approx(len(dates), rel=0.01)
    assert effect["covariate"] == "'=rain"
    assert effect["slope_lower_95"] < 0.5 < effect["slope_upper_95"]

    assert main([*command, "--window", "2020-02-01", "2020-03-31"]) == 2
    assert "outside the window, the first at date 2020-01-0" in capsys.readouterr().err


def test_a_boundary_and_negative_limits(tmp_path, capsys):
    (tmp_path / "trees.csv").write_text("x,y\n-1.5,0.5\n0.5,0.2\n0.9,0.9\n")
    (tmp_path / "plot.csv").write_text("y,x\n0,-2\n0,1\n1,-2\n")
    command = ["intensity", str(tmp_path / "trees.csv")]
    assert main([*command, "--boundary", str(tmp_path / "plot.csv")]) == 2
    assert "2 of the 3 points are outside" in capsys.readouterr().err
    assert main([*command, "--window", "-1", "1", "-1", "1"]) == 2
    assert "1 of the 3 points are outside" in capsys.readouterr().err


def test_intensity_has_every_option_of_the_reader_and_the_model():
    wanted = {
        *inspect.signature(read_points).parameters,
        *inspect.signature(cox_process.build).parameters,
    }
    assert wanted - set(inspect.signature(intensity).parameters) == {
        "path",
        "points",
        "priors",
        "allow_missing",
    }
