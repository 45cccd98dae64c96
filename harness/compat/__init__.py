"""All that serves only the folders and snapshots of older releases.

Their searches, ranges and keys are frozen here, so that they resume and join with no new fit.
The rest of the harness knows only `rules_for`.
"""

from harness.compat.released import FirstSpacesRules, ReleasedRules
from harness.errors import ResultsError
from harness.protocol import RETIRED_SEARCHES, SEARCH_REVISION, Protocol
from harness.rules import Rules


def rules_for(protocol: Protocol) -> Rules:
    if protocol.search in RETIRED_SEARCHES:
        return ReleasedRules(protocol.search)
    if protocol.search_revision != SEARCH_REVISION:
        raise ResultsError(
            f"these results were searched under revision {protocol.search_revision} of the "
            f"search, and this release has revision {SEARCH_REVISION}; use the release that made "
            "them, or choose another --out"
        )
    return FirstSpacesRules() if protocol.spaces == "first" else Rules()
