"""The folder that a command writes: the draws, the report, tidy tables and figures."""

from pathlib import Path

import xarray as xr

from ..data import write_table
from ..data.writing import replacing
from .page import Page


def write_results(idata: xr.DataTree, folder: Path, *, with_draws: bool = True) -> Page:
    """Write everything into ``folder``; the draws first, since the rest can be made from them."""
    folder.mkdir(parents=True, exist_ok=True)
    if with_draws:
        with replacing(folder / "posterior.nc") as partial:
            idata.to_netcdf(partial, engine="h5netcdf")
    page = Page.of(idata)
    page.write(folder / "report.html")
    (folder / "predictive_check.svg").unlink(missing_ok=True)  # not every fit replaces it
    for picture in page.pictures:
        with replacing(folder / f"{picture.name}.svg") as partial:
            partial.write_bytes(picture.svg)
    diagnostics = page.diagnosis.table.drop(columns=["variable", "position"])
    tables = {
        "summary": page.summary.reset_index(),
        "diagnostics": diagnostics.rename_axis("quantity").reset_index(),
    }
    for name, table in (tables | (page.spec.tables(idata) if page.spec else {})).items():
        write_table(table, folder / f"{name}.csv")
    return page
