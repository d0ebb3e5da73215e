"""``shapezoo report``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .running import blaming, publish


def report(
    file: Path, /, *, output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None
) -> int:
    """Write the report, tables and figures of a saved result.

    Parameters
    ----------
    file
        A netCDF file of draws, such as posterior.nc.
    output
        The folder to write into. By default, the file's own.
    """
    import xarray as xr

    from ..data import InputError

    with blaming(file):
        if not file.is_file():
            raise InputError("there is no such file")
        try:
            idata = xr.load_datatree(file, engine="h5netcdf")
        except (OSError, ValueError):
            raise InputError("this is not a netCDF file of draws, such as posterior.nc") from None
        return publish(idata, output or file.parent, with_draws=False)
