"""All that serves only the folders and snapshots of older releases.

Their searches, ranges and keys are frozen here, so that they resume and join with no new fit.
The rest of the harness knows only `rules_for` and `released_salt`.
"""

from pathlib import Path

from harness.compat.released import FirstSpacesRules, ReleasedRules
from harness.errors import ResultsError
from harness.plugins.local_files import file_digest
from harness.protocol import RETIRED_SEARCHES, SEARCH_REVISION, Protocol
from harness.results.layout import read_record
from harness.results.records import ModelInputs
from harness.results.store import Store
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


def released_salt(store: Store, model: str, home: Path) -> int:
    """How often release 0.2 would have started the model afresh, by the files that it noted."""
    stored = read_record(ModelInputs, store.layout.model_inputs(model), []) or ModelInputs()
    changed = any(file_digest(home / name) != known for name, known in stored.files.items())
    return stored.reruns + 1 if changed else stored.reruns
