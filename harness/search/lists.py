"""Orders settings that were evaluated on other graphs into a list to open a search with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import median

from harness.results.evaluations import Candidate


def opening_list(
    candidates: Iterable[Candidate], is_related: Callable[[str], bool]
) -> Iterator[Candidate]:
    """No relative of the graph to be run has a say, neither by a setting nor by a score.

    As in TabArena, the next setting is the one that most raises the best score so far, summed over
    the graphs. Where none does, a new list begins.
    """
    left = [
        each.model_copy(
            update={"scores": {g: s for g, s in each.scores.items() if not is_related(g)}}
        )
        for each in candidates
        if not any(map(is_related, each.origins))
    ]
    by_graph = defaultdict(list)
    for graph, score in (pair for each in left for pair in each.scores.items()):
        by_graph[graph].append(score)
    usual = {graph: median(scores) for graph, scores in by_graph.items()}
    best, taken_from = dict(usual), Counter[str]()

    def gain(candidate: Candidate) -> float:
        return sum(max(score - best[graph], 0) for graph, score in candidate.scores.items())

    def novelty(candidate: Candidate) -> int:
        return -sum(taken_from[graph] for graph in candidate.origins[:1])

    while left:
        if not any(map(gain, left)):
            best.update(usual)
        chosen = max(left, key=lambda each: (gain(each), novelty(each)))
        left.remove(chosen)
        best.update({graph: max(score, best[graph]) for graph, score in chosen.scores.items()})
        taken_from.update(chosen.origins[:1])
        yield chosen
