"""Errors that the user can mend, which the command line prints without a traceback."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """The message names the cause and the fix."""


class InterfaceError(InputError):
    """A method misuses the interface. It fails its own cells, with this one line."""


class Declined(Exception):
    """A fit found that its model and encoding do not go together. The message says why."""


class ResultsError(ValueError):
    """A results folder cannot be used as asked. The message names the cause and the fix."""


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a run as Ctrl-C does."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.4)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {kind} {name!r}{where}; {hint}")


def headline(reason: str) -> str:
    """The error's type and first line, from a traceback. Any other text gives its first line."""
    lines = reason.strip().splitlines()
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    return next((line for line in lines[max(frames, default=0) :] if line[:1].strip()), "")


class _SeveralFaults(InputError):
    def __str__(self) -> str:
        return "\n- ".join([f"{len(self.args)} things are wrong:", *self.args])


def every_fault_of(*steps: Callable[[], Any], later: Callable[[], Any] = list) -> list[Any]:
    """The steps' results, or one error that names each fault, so that one look mends them all.

    `later` is a check that a later stage makes. Its fault only joins an error that is due anyway.
    """
    results, faults = [], dict[str, None]()
    for step in (*steps, later):
        if step is later and not faults:
            break
        try:
            results.append(step())
        except InputError as error:
            faults |= dict.fromkeys(map(str, error.args))
    if faults:
        raise (InputError if len(faults) == 1 else _SeveralFaults)(*faults)
    return results
