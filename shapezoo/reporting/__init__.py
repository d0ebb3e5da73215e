"""The HTML report, and the folder of files that the commands write."""

from .folder import write_results
from .page import report

__all__ = ["report", "write_results"]
