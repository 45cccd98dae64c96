"""Makes the rows of a suite's ablations and sweeps, from its reference model."""

from typing import Any

from harness.errors import InputError
from harness.study.options import Options
from harness.study.study import OWN_ENCODING, Study


class Variations(Options):
    ablations: dict[str, dict[str, Any]] = {}  # by component, the pins that remove it
    sweeps: dict[str, list[Any]] = {}  # by setting, the values to pin in turn


def with_variations(study: Study, variations: Variations) -> Study:
    """Add a row for each ablation and each swept value. Every other setting is tuned again."""
    if not (variations.ablations or variations.sweeps):
        return study
    subject = (study.reference or "").rpartition(":")[2]
    base = next((name for name in study.models if name.rpartition(":")[2] == subject), None)
    if base is None or OWN_ENCODING not in study.encodings_of(base):
        raise InputError(
            "ablations and sweeps vary the suite's `reference`; name one of its `models` there, "
            "which runs with its own encoding"
        )
    changes: dict[str, dict[str, Any]] = {}
    for component, pins in variations.ablations.items():
        if not pins:
            raise InputError(f"the ablation {component!r} changes nothing; give it a setting")
        changes[f"without {component}"] = {"settings": pins, "without": [component]}
    for setting, values in variations.sweeps.items():
        for value in values:
            changes[f"with {setting}={value}"] = {"settings": {setting: value}, "swept": setting}
    # Pins and ranges come by way of `base`. The reference's stopping rule and the like are copied.
    shared = study.row(base).updated(
        {"base": base, "on": {}, "space": {}, "encodings": [OWN_ENCODING], "published_as": ""}
    )
    # A colon in a row's name would be read as a file.
    rows = {f"{subject} {x}".replace(":", ""): shared.updated(row) for x, row in changes.items()}
    return study.updated(
        {
            "model": study.model | rows,
            "models": list(dict.fromkeys([*study.models, *rows])),
            "sweeps": list(dict.fromkeys([*study.sweeps, *variations.sweeps])),
        }
    )
