"""The models across all graphs: how often each wins, and its mean rank."""

import numpy as np
from scipy import stats

from harness.reports.frames import comparable_means
from harness.reports.table import Table, entries
from harness.results.read import Results

RESAMPLES = 2000


def standings_table(results: Results) -> Table | None:
    means = comparable_means(results)
    models, datasets = means.shape
    if models < 2 or datasets < 3:
        return None
    ranks = stats.rankdata(-means.to_numpy(), axis=0)
    drawn = np.random.RandomState(0).multinomial(datasets, [1 / datasets] * datasets, RESAMPLES)
    lows, highs = np.quantile(ranks @ drawn.T / datasets, [0.025, 0.975], axis=1)

    def wins(rank: float) -> str:
        return f"{100 * (models - rank) / (models - 1):.0f}"

    table = Table("standings", align="lrrrrr", groups=[[]])
    table.caption = (
        f"The models with every cell complete, over {datasets} datasets. The win rate is the "
        "percent of rivals and datasets where a model has the higher mean, with a tie as half. "
        "Intervals are 95% by bootstrap over datasets, and too narrow if those are few or related."
    )
    table.header = entries("Model", "Mean rank", "Interval", "Win rate", "Interval", "Firsts")
    for row in ranks.mean(axis=1).argsort(kind="stable"):
        rank, low, high = ranks[row].mean(), lows[row], highs[row]
        texts = (
            f"{rank:.2f}",
            f"[{low:.1f}, {high:.1f}]",
            wins(rank),
            f"[{wins(high)}, {wins(low)}]",
        )
        firsts = (ranks[row] == ranks.min(axis=0)).sum()
        table.groups[0].append(entries(means.index[row], *texts, str(firsts)))
    return table
