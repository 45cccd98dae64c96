"""Where messages go. Users' names in them are never read as markup."""

from rich.console import Console


def console(quiet: bool) -> Console:
    return Console(
        stderr=True, quiet=quiet, soft_wrap=True, markup=False, highlight=False, emoji=False
    )
