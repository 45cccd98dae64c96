"""A snapshot's trials in little room. Many splits try the same settings, which are listed once."""

from typing import Any

Stored = dict[str, Any]
PROPOSAL = ("settings", "stage", "origins")


def packed(cell: Stored) -> Stored:
    """Shorten each trial to its place in `tried`, its estimate, seconds, state and any more."""
    names, tried = list(cell.get("space", ())), list[Any]()
    for search in cell.get("studies", ()):
        for number, trial in enumerate(search["trials"]):
            settings, stage, origins = (trial.pop(key, None) for key in PROPOSAL)
            values = [settings[name] for name in names] if settings else []
            if (proposal := [values, stage or "", origins or []]) not in tried:
                tried.append(proposal)
            outcome = [trial.pop("estimate", None), trial.pop("seconds", 0), trial.pop("state", "")]
            if trial.get("scores") == outcome[:1]:
                del trial["scores"]
            search["trials"][number] = [tried.index(proposal), *outcome, *filter(None, [trial])]
    return cell | {"tried": tried}


def unpacked(cell: Stored) -> Stored:
    def trial(place: int, estimate: Any, seconds: float, state: str, *more: Stored) -> Stored:
        values, stage, origins = cell["tried"][place]
        settings = dict(zip(cell.get("space", ()), values, strict=False))
        found = {"settings": settings, "stage": stage, "origins": origins, "seconds": seconds}
        found |= {"estimate": estimate, "scores": [] if estimate is None else [estimate]}
        return found | {"state": state or "complete"} | dict(*more)

    for search in cell.get("studies", ()) if "tried" in cell else ():
        search["trials"] = [trial(*each) for each in search["trials"]]
    return cell
