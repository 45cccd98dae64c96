"""Writes two generated weeks of a payments graph, as this-week/ and next-week/."""

from pathlib import Path

import numpy as np
import pandas as pd

KNOWN, NEW = 1200, 200
random, count = np.random.default_rng(0), KNOWN + NEW
is_fraud = random.random(count) < 0.1
accounts = pd.DataFrame(
    {
        "account": [f"A{number:04}" for number in range(count)],
        "opened": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(count) // 4, "D"),
        "income": random.lognormal(10.5 - 0.8 * is_fraud, 1.0).round(),
        "region": random.choice([10, 20, 30, 40], count),
        "status": np.where(is_fraud, "fraud", "normal"),
    }
)
accounts.loc[random.random(count) < 0.05, "income"] = np.nan
accounts.loc[count - 20 :, "region"] = 50  # a region that training never saw

# Half of the payments stay among accounts of one kind.
payers, payees = random.integers(count, size=(2, 5 * count))
alike = [random.choice(np.flatnonzero(is_fraud == is_fraud[payer])) for payer in payers]
payees = np.where(random.random(len(payers)) < 0.5, alike, payees)
names = accounts.account.to_numpy()
payments = pd.DataFrame({"payer": names[payers], "payee": names[payees]})

weeks = {
    "this-week": (accounts[:KNOWN], payments[np.maximum(payers, payees) < KNOWN]),
    "next-week": (accounts.drop(columns="status"), payments),
}
for name, (nodes, edges) in weeks.items():
    Path(name).mkdir(exist_ok=True)
    nodes.to_csv(Path(name, "nodes.csv"), index=False)
    edges.to_csv(Path(name, "edges.csv"), index=False)
