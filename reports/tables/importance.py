"""Which settings mattered to each model's search."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from harness.reports.table import Table, entries
from harness.results.read import Results

FEWEST_TRIALS = 8
SHOWN = 3
# A number with more values than this is cut into this many groups of trials.
GROUPS = 3


def importance_table(results: Results) -> Table | None:
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell in results.complete():
        for search in cell.searches:
            trials = [
                trial for trial in search.trials if trial.settings and trial.estimate is not None
            ]
            if len(trials) >= FEWEST_TRIALS and cell.cell:
                ranks = stats.rankdata([trial.estimate for trial in trials])
                for name in cell.cell.space:
                    values = [trial.settings[name] for trial in trials]
                    shares[cell.row][name].append(explained(values, ranks))
    table = Table("importance", align="l" * (1 + SHOWN), groups=[[]])
    table.caption = (
        "The settings that mattered most: the percent of the variance in the trials' validation "
        "ranks that each explains alone, beyond chance, as a mean over searches. With few trials "
        "it is rough, and a sampler's later trials change several settings together."
    )
    table.header = entries("Model", "First", "Second", "Third")
    for row, by_setting in shares.items():
        means = {name: 100 * fmean(values) for name, values in by_setting.items()}
        top = sorted(means, key=lambda name: -means[name])[:SHOWN]
        texts = [f"{name} ({means[name]:.0f})" for name in top if means[name] >= 1]
        table.groups[0].append(entries(row, *texts, *[""] * (SHOWN - len(texts))))
    return table if shares else None


def explained(values: list[Any], scores: np.ndarray) -> float:
    """The adjusted R² of the scores' means by group of values, which chance alone leaves near 0."""
    if len(set(values)) > GROUPS and all(isinstance(value, int | float) for value in values):
        values = list(np.searchsorted(np.sort(values), values) * GROUPS // len(values))
    groups = np.unique(list(map(str, values)), return_inverse=True)[1]
    means = np.bincount(groups, scores) / np.bincount(groups)
    if len(means) == len(scores) or not scores.var():
        return 0.0
    within = ((scores - means[groups]) ** 2).sum() / (len(scores) - len(means))
    return float(1 - within / scores.var(ddof=1))
