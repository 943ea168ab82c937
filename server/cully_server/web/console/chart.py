"""Handoffs over time as stacked bars, in percent of the plot."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import count

from cully_server.features.stats.models import Handoffs
from cully_server.features.stats.totals import NO_AGENT
from cully_server.identity.agents import TITLES

_SERIES = TITLES | {NO_AGENT: "Other"}
_MOST_DAILY_BARS = 92


@dataclass(frozen=True)
class Part:
    series: str
    count: int
    top: float
    height: float


@dataclass(frozen=True)
class Bar:
    first_day: date
    total: int
    parts: list[Part]


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    days_in_a_bar: int
    ceiling: int
    names: dict[str, str]
    totals: dict[str, int]


def chart_of(handoffs: Handoffs) -> Chart:
    days = handoffs.by_day
    step = 1 if len(days) <= _MOST_DAILY_BARS else 7
    groups = [days[max(0, end - step) : end] for end in range(len(days), 0, -step)][::-1]
    counts = [sum((_by_series(day.by_agent) for day in group), Counter[str]()) for group in groups]
    ceiling = _round_above(max(each.total() for each in counts))
    bars = [_bar(group[0].day, each, ceiling) for group, each in zip(groups, counts, strict=True)]
    totals = _by_series(handoffs.by_agent)
    return Chart(bars, step, ceiling, _SERIES, {name: totals[name] for name in _SERIES if totals[name]})


def _by_series(by_agent: dict[str, int]) -> Counter[str]:
    return sum((Counter({a if a in _SERIES else NO_AGENT: n}) for a, n in by_agent.items()), Counter[str]())


def _bar(first_day: date, counts: Counter[str], ceiling: int) -> Bar:
    parts, below = [], 0
    for series in filter(counts.get, _SERIES):
        below += counts[series]
        parts.append(Part(series, counts[series], 100 - 100 * below / ceiling, 100 * counts[series] / ceiling))
    return Bar(first_day, below, parts)


def _round_above(highest: int) -> int:
    """An even number, so that the line halfway up has a whole one too."""
    ceilings: Iterator[int] = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10, 12, 16))
    return next(ceiling for ceiling in ceilings if ceiling >= highest)
