import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label
from mri_inv.corpus.labels import read_labels

TRANS = """\
0.0,0.5,sil,,
0.5,0.75,w,well,well, he said
0.75,1.0,sp,,
1.0,1.125,h,he,well, he said
1.5,1.125,iy,he,well, he said
1.125,2.0,sil,,well, he said
2.0,2.5,g,go,"go on
"""


def read(path, text):
    path.write_bytes(text.encode())
    return read_labels(path)


def sentences(folder, numbers, texts):
    rows = (f"{i},{i + 1},ah,{text[0]},{text}\n" for i, text in enumerate(texts))
    labels = read(folder / f"usctimit_mri_f1_{numbers}.trans", "".join(rows))
    return [label.sentence for label in labels]


@pytest.mark.parametrize(
    "text",
    [
        TRANS,
        "\ufeff2 May: F1\r\nstart,end,phone,word,sentence\r\n\r\n" + TRANS.replace("\n", "\r\n"),
        TRANS.replace(",", ";").replace(".", ","),
        TRANS.replace(",", "\t"),
    ],
)
def test_a_trans_gives_phones_pauses_and_sentence_numbers(tmp_path, text):
    assert read(tmp_path / "usctimit_mri_f1_006_010.TRANS", text) == (
        Label(0, 0.5, ""),
        Label(0.5, 0.75, "w", "well", 6),
        Label(0.75, 1, "", "", 6),
        Label(1, 1.125, "h", "he", 6),
        Label(1.125, 2, ""),
        Label(2, 2.5, "g", "go", 7),
    )


def test_a_number_column_is_used_where_it_fits_the_name(tmp_path):
    assert sentences(tmp_path, "011_015", ["a, b,12", "c,15"]) == [12, 15]
    assert sentences(tmp_path, "021_025", ["a,1", "b,2"]) == [21, 22]
    assert read(tmp_path / "mine.trans", "0,1,ah,a,a cat,300")[0].sentence == 300
    assert read(tmp_path / "mine.trans", "0,1,ah,a,a cat")[0].sentence is None


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("abcde", "efghij"), ("abcdef", "fghij"), ("abcdef", "ghij"), ("abcd", "efghij")],
)
def test_a_sentence_has_one_number_whichever_files_it_lies_in(tmp_path, earlier, later):
    numbers = sentences(tmp_path, "001_005", earlier) + sentences(tmp_path, "006_010", later)
    assert numbers == [" abcdefghij".index(text) for text in earlier + later]


def test_the_tail_of_a_missing_files_sentence_is_recognised(tmp_path):
    rows = "0,1,t,cat,the cat\n" + "".join(f"{i},{i + 1},a,w{i},w{i}\n" for i in range(1, 6))
    labels = read(tmp_path / "usctimit_mri_m3_336_340.trans", rows)
    assert [label.sentence for label in labels] == [335, 336, 337, 338, 339, 340]


def test_a_broken_row_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2"):
        read(tmp_path / "a.trans", "0,1,sil,,\n1,")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_a_textgrid_reads_alike_however_praat_saved_it(tmp_path, form, encoding):
    grid, path = textgrid.Textgrid(), tmp_path / "a.TextGrid"
    grid.addTier(textgrid.IntervalTier("Words", [(0.5, 1, "café")], 0, 1))
    grid.addTier(textgrid.PointTier("tones", [(0.6, "H")], 0, 1))
    grid.addTier(textgrid.IntervalTier("Phones", [(0.5, 0.7, "k"), (0.7, 1, "æ")], 0, 1))
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    expected = (Label(0, 0.5, ""), Label(0.5, 0.7, "k", "café"), Label(0.7, 1, "æ", "café"))
    assert read_labels(path) == expected


def test_a_textgrid_without_a_clear_phone_tier_names_its_tiers(tmp_path):
    grid = textgrid.Textgrid()
    for name in ("Mary", "John"):
        grid.addTier(textgrid.IntervalTier(name, [(0, 1, "a")], 0, 1))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    with pytest.raises(InputError, match="'Mary', 'John'"):
        read_labels(tmp_path / "a.TextGrid")


@pytest.mark.parametrize(
    "text",
    [
        "0 0.25 sil\n0.25 0.5 dh\n",
        "separator ;\nnfields 1\n#\n\t0.250 26 \t#\n\t0.500 26 \tdh\n",
        "0 2500000 pau\n2500000 5000000 dh\n",
    ],
)
def test_lab_files_of_mocha_mngu0_and_htk(tmp_path, text):
    assert read(tmp_path / "a.lab", text) == (Label(0, 0.25, ""), Label(0.25, 0.5, "dh"))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.sampled_from([".trans", ".lab"]), st.text('012.,;" \n#as', max_size=30))
def test_any_text_gives_ordered_labels_or_one_line(tmp_path_factory, suffix, text):
    path = tmp_path_factory.getbasetemp() / f"usctimit_mri_f1_001_005{suffix}"
    try:
        labels = read(path, {".trans": "1,2,a,", ".lab": "1 2 a"}[suffix] + text)
        outcome = [each.start for each in labels if each.end > each.start] == sorted(
            each.start for each in labels
        )
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome
