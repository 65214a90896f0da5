"""SVG plots. matplotlib is imported only when one is drawn."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .contenders import BASELINE, CONTROL
from .errors import Unavailable
from .results import Rows, contenders_of, mean_ratio
from .tables import Metric, format_ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save(path: Path, draw: Callable[["Figure", Rows], None], rows: Rows) -> None:
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError as error:
        raise Unavailable("matplotlib is not installed (bench/run --install)") from error
    # The same results give the same bytes, so that publishing again changes nothing.
    with matplotlib.rc_context({"svg.hashsalt": "cling", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure(figsize=(9, 4), layout="constrained")
        draw(figure, rows)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_means(
    figure: "Figure", rows: Rows, metrics: Sequence[Metric], ours: Sequence[str]
) -> None:
    """A bar for each contender's geometric mean, and a dot for each workload."""
    names = [name for name in contenders_of(rows) if name not in (BASELINE, CONTROL)][::-1]
    for column, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(1, len(metrics), column)
        means = [mean_ratio(rows, name, metric.key) for name in names]
        axes.barh(
            [f"{name}  {format_ratio(mean)}" for name, mean in zip(names, means, strict=True)],
            [mean or 0 for mean in means],
            color=["#5b9bd5" if name in ours else "#c8c8c8" for name in names],
        )
        for y, name in enumerate(names):
            dots = [ratio for row in rows.values() if (ratio := row.ratio(name, metric.key))]
            axes.plot(dots, [y] * len(dots), "k.", markersize=4)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xlabel(f"{metric.title}, relative to {BASELINE}")
    figure.suptitle("Bars are geometric means and dots are programs; less is better")
