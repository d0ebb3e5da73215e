"""The published schemes beside the default, on 100 Pima women, and against nutpie."""

import shapezoo as sz
from shapezoo.models import gp_classifier

from .classifier_nutpie import nutpie_form
from .classifier_sets import real_cases
from .efficiency import largest_difference, run_nutpie, run_tuned
from .table import Table

DRAWS = 2500


def main() -> None:
    model = gp_classifier.build(*real_cases("pima", 100))
    runs = {
        step: run_tuned(model, 1, DRAWS, step=step) for step in ("SA", "AA", "ASIS", "KHR", None)
    }
    length = {"draws": 1000, "tune": 400, "chains": 4}
    reference = run_nutpie(nutpie_form(model), runs[None][0], 1, length)[0]
    table = Table("Sampler", "Least ESS, % of draws", "R-hat", "Efficiency", "Largest difference")
    for step, (idata, efficiency) in runs.items():
        diagnosis = sz.diagnose(idata).table.loc[["amplitude", "lengthscale"]]
        table.row(
            step or "default",
            f"{100 * diagnosis['ess_bulk'].min() / (4 * DRAWS):.1f}",
            f"{efficiency.max_rhat:.3f}",
            f"{efficiency.ess_per_second:.1f}",
            f"{largest_difference(idata, reference):.1f}",
        )


if __name__ == "__main__":
    main()
