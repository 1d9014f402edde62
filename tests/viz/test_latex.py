# ruff: noqa: RUF001
import shutil
import subprocess

import pytest

from mri_inv.viz.latex import PREAMBLE, escaped, latex_table

CHART = (
    "pbtdʈɖcɟkɡqɢʔmɱnɳɲŋɴʙrʀɾɽɸβfvθðszʃʒʂʐçʝxɣχʁħʕhɦɬɮʋɹɻjɰlɭʎʟʘǀǃǂǁɓɗʄɠʛʍwɥʜʢʡɕʑɺɧ"
    "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒɚɝɫ"
)
MARKED = "pʰ kʷ tʲ ɛ̃ ẽ n̩ t̪ t͡ʃ p̚ ˈaː i̯ ŋ̊ tʼ a˥˩ 50%_#"


@pytest.mark.parametrize(
    ("text", "latex"),
    [("ɛ̃", r"\textipa{\~{E}}"), ("t͡ʃ", r"\textipa{\t{tS}}"), ("e\u0301_", r"é\_")],
)
def test_the_ipa_is_spelt_for_tipa(text, latex):
    assert escaped(text) == latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_long_and_wide_table_of_the_whole_ipa_fits_its_pages(tmp_path):
    rows = [[phone, *["123.45"] * 14] for phone in (*CHART, *MARKED.split())]
    table = latex_table("ʃ & more.", ["Phone", *["A model"] * 14], rows, 1)
    document = rf"\documentclass{{article}}{PREAMBLE}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "a.tex").write_text(document, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, check=True, input=b"")
    log = (tmp_path / "a.log").read_text("latin-1")
    assert not any(each in log for each in ("Overfull", "too large", "Missing character"))
