"""Tables for LaTeX that fit a page, with the IPA in `tipa`'s spelling."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import batched

PREAMBLE = r"\usepackage[T1]{fontenc} \usepackage{booktabs,graphicx} \usepackage[tone]{tipa}"

_ROWS_ON_A_PAGE = 36
_ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row's \\ would read them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"}
    | {"`": r"\textasciigrave{}", "\N{EN DASH}": r"\textendash{}", "\n": " "}
)
_LETTERS = dict(
    zip(
        "ɑβɕðɛɸɣɦɪʝʁʎɱŋɔʕɾʃθʊʋɯχʏʒəɨʌɜɥɐɒɤɵɘʉʔɡˈˌːˑʼ",
        [*"ABCDEFGHIJKLMNOQRSTUVWXYZ@123456789", "0", "P", "g", '"', '""', ":", ";", "'"],
        strict=True,
    )
)
_LETTERS |= {letter: rf"\:{plain}" for letter, plain in zip("ʈɖɳɽʂʐɭɻ", "tdnrszlR", strict=True)}
_LETTERS |= {letter: rf"\!{plain}" for letter, plain in zip("ɓɗʄɠʛʘ", "bdjgGo", strict=True)}
_LETTERS |= {letter: rf"\;{plain}" for letter, plain in zip("ʙɢʜʟɴʀ", "BGHLNR", strict=True)}
_LETTERS |= {letter: rf"\*{plain}" for letter, plain in zip("ɹʍħɬɲɟ", "rwhlnj", strict=True)}
_LETTERS |= {
    letter: rf"\super{{{plain}}}" for letter, plain in zip("ʰʷʲⁿˡˠˤʱ", "hwjnlGQH", strict=True)
}
_LETTERS |= {"ʧ": "tS", "ʤ": "dZ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tC", "ʥ": r"d\textctz"}
_LETTERS |= {
    letter: rf"\text{name}"
    for letter, name in {
        **{"ɚ": "rhookschwa", "ɝ": "rhookrevepsilon", "ɫ": "ltilde", "ɮ": "lyoghlig", "ʑ": "ctz"},
        **{"ɰ": "turnmrleg", "ɶ": "scoelig", "ɞ": "closerevepsilon", "ɧ": "htheng"},
        **{"ɺ": "turnlonglegr", "ʡ": "barglotstop", "ʢ": "barrevglotstop", "˞": "rhoticity"},
        **{"ǀ": "pipe", "ǁ": "doublepipe", "ǂ": "doublebarpipe"},
    }.items()
}
_LETTERS |= {"ǃ": "!", "\u031a": r"\textcorner"} | {
    e: rf"\tone{{{n}{n}}}" for n, e in enumerate("˩˨˧˦˥", 1)
}
_MARKS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u"},
    **{
        "\u0308": '"',
        "\u030a": "r",
        "\u030c": "v",
        "\u0325": "textsubring",
        "\u032c": "textsubwedge",
    },
    **{"\u0329": "textsyllabic", "\u032a": "textsubbridge", "\u032f": "textsubarch"},
    **{"\u0324": "textsubumlaut", "\u0330": "textsubtilde", "\u031f": "textsubplus"},
    **{"\u0320": "textsubbar", "\u031d": "textraising", "\u031e": "textlowering"},
    **{"\u033a": "textinvsubbridge", "\u033b": "textsubsquare", "\u0334": "textsuperimposetilde"},
}
_LETTER = f"(.)([{''.join(_MARKS)}]*)"
_SYMBOL = re.compile(f"{_LETTER}(?:[\u0361\u035c]{_LETTER})?", re.DOTALL)


def latex_table(
    caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int
) -> str:
    """A wide table is scaled down, and a long one goes on in further floats."""
    alignment = ("l" * labels).ljust(len(header), "r")
    lines = [f"% Needs {PREAMBLE}"]
    for page, some in enumerate(list(batched(rows, _ROWS_ON_A_PAGE, strict=False)) or [()]):
        lines += [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{'Continued.' if page else escaped(caption)}}}",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            _row(header),
            r"    \midrule",
            *map(_row, some),
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Other scripts, such as Chinese, stay as they are."""
    return _SYMBOL.sub(_symbol, unicodedata.normalize("NFC", text)).replace("--", "-{}-")


def _symbol(match: re.Match[str]) -> str:
    """A letter with its diacritics, and any that is tied to it."""
    parts = [_marked(*match.group(1, 2)), *([_marked(*match.group(3, 4))] if match[3] else [])]
    text = rf"\t{{{''.join(parts)}}}" if match[3] else parts[0]
    is_ipa = not {match[1], match[3]}.isdisjoint(_LETTERS)
    return rf"\textipa{{{text}}}" if is_ipa else text


def _marked(letter: str, marks: str) -> str:
    plain, *own = list(unicodedata.normalize("NFD", letter))
    if letter >= "\u0180" and set(own) <= set(_MARKS):  # LaTeX knows the letters before this one
        letter, marks = plain, "".join(own) + marks
    text = _LETTERS.get(letter) or _ESCAPES.get(letter, letter)
    for mark in marks:
        text = rf"\{_MARKS[mark]}{{{text}}}"
    return text


def _row(cells: Sequence[str]) -> str:
    return "    " + " & ".join(map(escaped, cells)) + r" \\"
