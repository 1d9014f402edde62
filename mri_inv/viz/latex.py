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
    | {"`": r"\textasciigrave{}", "\N{EN DASH}": "--", "\n": " "}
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
_LETTERS |= {"ǃ": "!"} | {e: rf"\tone{{{n}{n}}}" for n, e in enumerate("˩˨˧˦˥", 1)}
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
_TIE, _UNRELEASED = "\u0361", "\u031a"
_CHARACTER = re.compile(f"(.)([{''.join(_MARKS)}]*)", re.DOTALL)
_TIED = re.compile(f"(.)[{_TIE}\u035c](.)|({_UNRELEASED})")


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
    text, parts, start = unicodedata.normalize("NFC", text), [], 0
    for match in _TIED.finditer(text):
        own = r"\textcorner{}" if match[3] else rf"\t{{{_characters(match[1] + match[2])}}}"
        parts += [_characters(text[start : match.start()]), own]
        start = match.end()
    return "".join([*parts, _characters(text[start:])])


def _characters(text: str) -> str:
    return _CHARACTER.sub(_character, text)


def _character(match: re.Match[str]) -> str:
    letter, marks = match.groups()
    if letter >= "\u0180" and (parts := unicodedata.normalize("NFD", letter))[1:]:
        letter, marks = (
            (parts[0], parts[1:] + marks) if set(parts[1:]) <= set(_MARKS) else match.groups()
        )
    text = (
        rf"\textipa{{{_LETTERS[letter]}}}" if letter in _LETTERS else _ESCAPES.get(letter, letter)
    )
    for mark in marks:
        text = rf"\{_MARKS[mark]}{{{text}}}"
    return text


def _row(cells: Sequence[str]) -> str:
    return "    " + " & ".join(map(escaped, cells)) + r" \\"
