"""A measured figure, its goal, and the tables that set them side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isnan

COVERAGE = (0.58, 0.8)  # of a 68% interval
NAMES_SHOWN = 12


@dataclass(frozen=True)
class Figure:
    """A figure that could not be measured is NaN, which misses any goal."""

    name: str
    value: float
    low: float | None = None
    high: float | None = None
    note: str = ""

    @property
    def is_met(self) -> bool:
        return (self.low is None or self.value >= self.low) and (self.high is None or self.value <= self.high)

    @property
    def goal(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{self.low:.3g} to {self.high:.3g}"
        if self.low is not None:
            return f">= {self.low:g}"
        return f"<= {self.high:g}" if self.high is not None else ""


def counted(name: str, items: Iterable[object], *, high: float | None = None, of: int | None = None) -> Figure:
    """How many stars or modes went amiss, and which."""
    names = list(map(str, items))
    shown = ", ".join(names[:NAMES_SHOWN]) + (", ..." if len(names) > NAMES_SHOWN else "")
    return Figure(name, len(names), high=high, note=": ".join(filter(None, [f"of {of}" if of else "", shown])))


def print_figures(title: str, figures: Iterable[Figure], baseline: Mapping[str, float] | None = None) -> list[Figure]:
    """Print a Markdown table as its figures come, and return them."""
    headings = ["Figure", "Value", *(["Baseline"] if baseline else []), "Goal", ""]
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    printed = []
    for figure in figures:
        before = (baseline or {}).get(figure.name, float("nan"))
        remark = f"{'' if figure.is_met else '**missed**'} {figure.note}".strip()
        cells = [figure.name, _number(figure.value), *([_number(before)] if baseline else []), figure.goal, remark]
        print(f"| {' | '.join(cells)} |", flush=True)
        printed.append(figure)
    return printed


def _number(value: float) -> str:
    return "none" if isnan(value) else f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"
