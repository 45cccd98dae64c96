"""Keeps users' names as text in each output format."""

import re
import unicodedata

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # A bracket or star that opens a row would be read as an argument of the \\ before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "²": r"\textsuperscript{2}",
    "±": r"$\pm$",
}
# What pdflatex can set without further packages.
PLAIN_LETTERS = "ßøØæÆœŒłŁ"
PLAIN_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def one_line(text: str) -> str:
    return "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)


def latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub(r"-(?=-)", "-{}", escaped)


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|<>&$~])", r"\\\1", one_line(text))


def spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def file_stem(text: str) -> str:
    """A name that cannot leave its folder, and that differs for different texts."""
    return re.sub(r"[^\w .+-]", lambda found: f"%{ord(found[0]):02X}", text)


def _latex_character(character: str) -> str:
    if character in LATEX or character.isascii() or character in PLAIN_LETTERS:
        return LATEX.get(character, character)
    accent = unicodedata.normalize("NFD", character)[1:]
    if ord(character) < 0x180 and accent and accent in PLAIN_ACCENTS:
        return character
    # XeTeX and LuaTeX set the character itself; pdflatex would stop, so it gets the code point.
    return rf"{{\ifdefined\Umathchar {character}\else U+{ord(character):04X}\fi}}"
