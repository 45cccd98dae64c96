"""The strategies, by the names that a protocol gives them."""

from collections.abc import Callable

from harness.model.space import Settings
from harness.results.records import Trial
from harness.search.problem import Problem, Steps
from harness.search.race import race
from harness.search.staged import staged

Strategy = Callable[[Problem], Steps[tuple[Settings, list[Trial]]]]
STRATEGIES: dict[str, Strategy] = {"race": race, "staged": staged}
