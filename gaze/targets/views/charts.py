"""The charts of the targets' pages."""

from typing import TYPE_CHECKING

from cbir.lib.charts import PALETTE, Chart, Line
from gaze.analysis.targets.fit import Fit

if TYPE_CHECKING:
    from gaze.analysis.targets.comparison import Comparison


def convergence_chart(fit: Fit) -> Chart:
    lines, sweeps = [], fit.settings.sweeps
    for chain, trace in enumerate(fit.convergence.traces):
        is_kept, apart = fit.convergence.kept[chain], sweeps // 2 // len(trace)
        name = f"Chain {chain + 1}" + ("" if is_kept else " (stuck, left out)")
        at = range(sweeps - apart * (len(trace) - 1), sweeps + 1, apart)
        colour = PALETTE[chain % len(PALETTE)]
        lines.append(Line(name, colour, at, trace, dash="solid" if is_kept else "dot"))
    return Chart("Do the chains agree?", "Sweep", "Log posterior, from the best", lines)


def held_out_chart(fit: Fit) -> Chart:
    regions, values, errors = zip(
        *((each.regions, each.log_likelihood, each.standard_error) for each in fit.held_out),
        strict=True,
    )
    low, high = ([v + sign * e for v, e in zip(values, errors, strict=True)] for sign in (-1, 1))
    line = Line("Held-out viewings", PALETTE[0], regions, values, low, high)
    return Chart("How K was chosen", "Regions, K", "Log likelihood of a fixation", [line])


def comparison_charts(comparison: "Comparison") -> list[Chart]:
    """Figure 2."""
    sizes, ranks = [], []
    for model, colour in zip(
        dict.fromkeys(r.model for r in comparison.rows), PALETTE, strict=False
    ):
        rows = [row for row in comparison.rows if row.model == model]
        regions = [row.regions for row in rows]
        sizes.append(Line(f"{model}: largest", colour, regions, [row.largest for row in rows]))
        smallest = [row.smallest for row in rows]
        sizes.append(Line(f"{model}: smallest", colour, regions, smallest, dash="dash"))
        if by_rank := rows[-1].by_rank:
            ranks.append(Line(model, colour, range(1, len(by_rank) + 1), by_rank))
    charts = [Chart("Spread of region sizes", "Regions, K", "Share of the fixations", sizes)]
    if ranks:
        title = f"Task-specificity at K = {comparison.rows[-1].regions}"
        charts.append(Chart(title, "Regions, the most specific first", "Task-specificity", ranks))
    return charts
