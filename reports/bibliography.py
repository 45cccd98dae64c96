"""references.bib: the sources of the models and datasets that a table uses."""

import logging
import re
import textwrap
from functools import cache
from pathlib import Path

import bibtexparser
from bibtexparser.model import Entry

from harness import escape
from harness.results.read import Results
from harness.results.records import EncodingInfo, Manifest, RowInfo, digest

SEARCH = "akiba2019"
# As captions and footnotes name them.
METHODS = {
    "Nadeau and Bengio 2003": "nadeau2003",
    "Holm 1979": "holm1979",
    "Akiba et al. 2019": SEARCH,
}
KEY = re.compile(r"[\w:./+-]+")
# A user's citation may be plain text, which is no cause for a warning.
logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)


def bibliography(results: Results) -> str:
    """Write the entries, each after a comment that says what it is the source of.

    All built-in sources are there, so that one file serves the tables of several folders.
    """
    manifest, users = results.manifest, {key: ["a method"] for key in METHODS.values()}
    entries = {key: entry.raw for key, entry in known_entries().items()}
    for name, source in _sources(manifest):
        for key in keys_of(source, manifest):
            users.setdefault(key, []).append(name)
            entries.setdefault(key, _own_entry(key, source.citation))
    for name, data in manifest.datasets.items():
        for key in keys_for(name) if data.citation else ():
            users.setdefault(key, []).append(name)
    users |= {key: ["not used by these tables"] for key in entries if key not in users}
    return "\n".join(f"% {_comment(names)}\n{entries[key]}\n" for key, names in users.items())


def _sources(manifest: Manifest) -> list[tuple[str, RowInfo | EncodingInfo]]:
    models = {row.backbone or name: row for name, row in manifest.rows.items()}
    encodings = {row.encoding.name: row.encoding for row in manifest.rows.values() if row.encoding}
    return [*models.items(), *encodings.items()]


def keys_of(row: RowInfo | EncodingInfo, manifest: Manifest) -> list[str]:
    """Return a source's BibTeX keys. A user's entry keeps its own, unless another has it too."""
    if row.built_in:
        return keys_for(row.model if isinstance(row, RowInfo) else row.name)
    if not row.citation:
        return []
    key = _bibtex_key(row.citation)
    others = [each.citation for _, each in _sources(manifest) if each.citation != row.citation]
    taken = {each.lower() for each in (*known_entries(), *map(_bibtex_key, others)) if each}
    if key and key.lower() not in taken:
        return [key]
    return [f"{key or 'model'}-{digest(row.citation)[:6]}"]


def _bibtex_key(citation: str) -> str | None:
    """Return the key, or None unless it is one whole entry. A stray brace would swallow others."""
    if citation.count("{") != citation.count("}"):  # unlike the parser, BibTeX counts escaped ones
        return None
    match bibtexparser.parse_string(citation.strip(), parse_stack=[]).blocks:
        case [Entry(key=key)] if KEY.fullmatch(key):
            return key
    return None


def _own_entry(key: str, citation: str) -> str:
    if _bibtex_key(citation):
        entry = textwrap.dedent(citation).strip()
        return entry[: entry.index("{") + 1] + key + entry[entry.index(",") :]
    # BibTeX counts escaped braces too, so an odd one would end the entry.
    note = escape.latex(citation.replace("{", "(").replace("}", ")"))
    # natbib's author-year styles need both, which plain text may not give.
    found = re.match(r"([\w-]+)[^;\d]*(\d{4})", citation)
    author, year = (escape.latex(found[1]), found[2]) if found else ("Anonymous", "n.d.")
    fields = {"author": author, "year": year, "note": note}
    return f"@misc{{{key},\n" + "".join(f"  {k} = {{{v}}},\n" for k, v in fields.items()) + "}"


def keys_for(name: str) -> list[str]:
    """Find the entries that list a built-in model, encoding or dataset among their keywords."""
    return [
        key
        for key, entry in known_entries().items()
        if "keywords" in entry and name in entry["keywords"].split(", ")
    ]


@cache
def known_entries() -> dict[str, Entry]:
    return bibtexparser.parse_file(str(Path(__file__).with_name("references.bib"))).entries_dict


def _comment(names: list[str]) -> str:
    # BibTeX has no comments, only text between entries, in which an @ would open one.
    return escape.one_line(", ".join(names)).replace("@", " at ")
