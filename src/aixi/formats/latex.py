"""Tables as LaTeX, with users' text escaped."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from aixi.core.text import escape_unprintable

_ESCAPES = frozendict(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "λ": r"$\lambda$", "Λ": r"$\Lambda$"}
)
_GREEK_LETTERS = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"


def _escape_character(character: str) -> str:
    if character in _GREEK_LETTERS:  # pdfLaTeX has these only in math mode.
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    return _ESCAPES.get(character, character)


def escape_latex(text: str) -> str:
    r"""Return LaTeX source that typesets ``text``.

    >>> print(escape_latex("Q(λ) 5% a_b -1.5"))
    Q($\lambda$) 5\% a\_b $-$1.5
    """
    text = re.sub(r"(?<![\w-])-(?=\d)", "−", escape_unprintable(text))
    # After the \\ that ends a row, a bracket or a star would be read as its argument.
    return "{}" * text.lstrip().startswith(("[", "*")) + "".join(map(_escape_character, text))


def format_latex_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], label_count: int = 1
) -> str:
    """Return a booktabs ``tabular``. Its first ``label_count`` columns are aligned to the left."""
    first, *others = [" & ".join(map(escape_latex, row)) + r" \\" for row in (header, *rows)]
    alignment = "l" * label_count + "r" * (len(header) - label_count)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", first, r"\midrule", *others]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
