"""Results saved by every released format must keep opening, with the same answer."""

from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import shapezoo as sz
from shapezoo.inference.spec import spec_of
from shapezoo.reporting import write_results

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("name", sz.models.__all__)
def test_each_format_has_a_saved_result(name):
    for version in range(getattr(sz.models, name).SPEC.version):
        assert (SAVED / f"{name}-{version + 1}.nc").exists()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.stem)
def test_a_saved_result_gives_the_tables_that_it_gave(path, tmp_path):
    idata = xr.load_datatree(path)
    write_results(idata, tmp_path, with_draws=False)
    assert spec_of(idata).title in (tmp_path / "report.html").read_text(encoding="utf-8")
    tables = list(SAVED.glob(f"{path.stem}.*.csv"))
    assert tables
    for table in tables:
        found = pd.read_csv(tmp_path / table.name.partition(".")[2])
        pd.testing.assert_frame_equal(found, pd.read_csv(table), rtol=1e-5)
