"""How the main table is presented. None of it changes a score."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from harness.errors import unknown
from harness.study.options import Flag, Options

Footnote = Literal["ties", "approximations", "datasets", "sources", "protocol", "other"]


class TableOptions(Options):
    """Only the keys that end in `latex` are raw LaTeX. All other text stays text."""

    caption: Annotated[str, Flag("TEXT", "ours becomes a footnote")] = ""
    caption_latex: Annotated[str, Flag("LATEX", "a caption that is not escaped")] = ""
    label: Annotated[
        str, Field(pattern=r"^[A-Za-z0-9:._-]+$"), Flag("L", "default: tab:accuracy")
    ] = "tab:accuracy"
    names: Annotated[dict[str, str], Flag("ID=TEXT", "what to print", "name")] = {}
    names_latex: Annotated[dict[str, str], Flag("ID=LATEX", "not escaped", "name-latex")] = {}
    cite: Annotated[bool, Flag("", "leave out \\cite", "no-cite")] = True
    order: Annotated[list[str], Flag("a,b", "models and datasets to put first")] = []
    groups: Annotated[dict[str, list[str]], Flag("HEADING=a,b", "a group of rows", "group")] = {}
    headings: Annotated[bool, Flag("", "name each group of rows")] = False
    against: Annotated[str, Flag("ENCODING", "what the others are paired with")] = "none"
    subject: Annotated[str, Flag("MODEL", "default: the reference, or your own")] = ""
    margin: Annotated[
        float, Field(ge=0), Flag("POINTS", "practically equal; default: 1", parse=float)
    ] = 1.0
    decimals: Annotated[int, Field(ge=0, le=4), Flag("N", "default: 2")] = 2
    footnotes: Annotated[
        list[Footnote],
        BeforeValidator(lambda kinds: [] if kinds == ["none"] else kinds),
        Flag("a,b", f"none, or any of {', '.join(get_args(Footnote))}"),
    ] = list(get_args(Footnote))

    def after(self, earlier: "TableOptions") -> "TableOptions":
        """Add to earlier options. Names add up, and a plain caption replaces one in LaTeX."""
        names = {
            key: getattr(earlier, key) | getattr(self, key) for key in ("names", "names_latex")
        }
        replaced = {"caption_latex": ""} if self.caption else {}
        return earlier.updated(replaced | self.named | names)

    def require_known(self, names: set[str]) -> None:
        grouped = (name for group in self.groups.values() for name in group)
        for name in (
            *self.names,
            *self.names_latex,
            *self.order,
            *grouped,
            *filter(None, [self.subject]),
        ):
            if name not in names:
                raise unknown("model or dataset", name, names, " in the table's options")
