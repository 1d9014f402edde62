import struct

import numpy as np
import pytest
import soundfile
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


PHONES = (Label(0, 0.25, ""), Label(0.25, 0.4, "a"), Label(0.4, 0.5, "b"))


def grid(*tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 1"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for name, intervals in tiers:
        lines += ["item [1]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 1"]
        lines += [f"intervals: size = {len(intervals)} ! 2 of them are phones"]
        for start, end, text in intervals:
            lines += ["intervals [1]:", f"xmin = {start}", f"xmax={end}", f'text = "{text}"']
    return "\n".join(lines)


def test_a_textgrid_keeps_signs_exponents_and_quotes_and_loses_its_overlaps(tmp_path):
    text = grid(("phones", [(-0.5, "5e-05", ""), ("5e-05", 0.2500001, '""a'), (0.25, 1, "[1]")]))
    expected = (Label(-0.5, 5e-5, ""), Label(5e-5, 0.25, '"a'), Label(0.25, 1, "[1]"))
    assert read(tmp_path / "a.TextGrid", text) == expected


def test_a_binary_textgrid_is_read(tmp_path):
    data = b"ooBinaryFile\x08TextGrid" + struct.pack(">dd?i", 0, 0.5, True, 1)
    data += b"\x0cIntervalTier\0\x06phones" + struct.pack(">ddi", 0, 0.5, 3)
    for label in PHONES:
        data += struct.pack(">ddh", label.start, label.end, len(label.phone)) + label.phone.encode()
    (tmp_path / "a.TextGrid").write_bytes(data)
    assert read_labels(tmp_path / "a.TextGrid") == PHONES


@pytest.mark.parametrize(
    "names", [("ann - words", "ann - phones", "notes"), ("ORT-MAU", "MAU", "KAN-MAU")]
)
def test_the_tiers_of_mfa_and_webmaus_are_known(tmp_path, names):
    tiers = zip(names, ([(0, 1, text)] for text in ("eye", "aI", "other")), strict=True)
    assert read(tmp_path / "a.TextGrid", grid(*tiers)) == (Label(0, 1, "aI", "eye"),)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.lab",
            '#!MLF!#\n"*/a.lab"\n0 2500000 sil -9.1\n2500000 4000000 a\n4000000 5000000 b\n.',
        ),
        ("a.lab", "0 .25 sil\n.25 .4 x^sil-a+b=x@1_2/A:0-1+2\n.4 .5 sil^a-b+x=x@2_1/A:0"),
        ("a.lab", "0 .25 x-sil+a[2]\n.25 .3 sil-a+b[2]\n.3 .4 sil-a+b[3]\n.4 .5 a-b[2]"),
        ("a.ctm", ";; by Kaldi\nz 1 0 9 k\na 1 0 .25 SIL\na 1 .25 .15 a_B 1.0\na 1 .4 .1 b_E"),
        ("a.txt", "0,0\t0,25\t\n0,25\t0,4\ta\n\\\t100,0\t900,0\n0,4\t0,5\tb\n0,3\t0,3\tpoint"),
        ("a.csv", "Ann\nPhone;End (ms);Start (ms)\nb;500;400\nsil;250;0\na;400,5;250"),
        ("a.csv", "0,0.25,sil\n0.25,0.4,a\n0.25,0.4,a\n0.4,0.5,b"),
        ("a.tsv", "onset\tduration\tlabel\n0\t0.25\t\n0.25\t0.15\ta\n0.4\t0.1\tb"),
    ],
)
def test_rows_of_aligners_editors_and_spreadsheets_read_alike(tmp_path, name, text):
    assert read(tmp_path / name, text) == PHONES


def test_a_phone_has_one_spelling(tmp_path):
    labels = read(tmp_path / "a.lab", "0 1 \u00e3\n1 2 a\u0303")
    assert [label.phone for label in labels] == ["\u00e3"] * 2


def test_mfas_table_gives_phones_within_their_words(tmp_path):
    text = "Begin,End,Label,Type,Speaker\n0,2,go,words,s\n0,1,G,phones,s\n1,2,OW1,phones,s"
    assert read(tmp_path / "a.csv", text) == (Label(0, 1, "G", "go"), Label(1, 2, "OW1", "go"))


@pytest.mark.parametrize(
    "text", ["Start the car.", "0 46797 She had your dark suit", "0 120 3\n1 121 4"]
)
def test_a_bare_transcript_or_list_of_numbers_gives_no_labels(tmp_path, text):
    assert read(tmp_path / "a.txt", text) == ()


@pytest.mark.parametrize("ticks", [1000, 16000, 10**7])
def test_times_in_samples_or_milliseconds_are_told_by_the_sound(tmp_path, ticks):
    soundfile.write(tmp_path / "a.wav", np.full(9000, 0.1), 16000)
    rows = (f"{e.start * ticks:.0f} {e.end * ticks:.0f} {e.phone or 'h#'}\n" for e in PHONES)
    (tmp_path / "a.phn").write_text("".join(rows))
    assert read_labels(tmp_path / "a.phn", tmp_path / "a.wav") == PHONES


@pytest.mark.parametrize("rate", [8000, 44100])
def test_samples_of_a_sound_that_was_resampled_are_refused(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", np.full(rate, 0.1), rate)
    (tmp_path / "a.phn").write_text("0 4000 h#\n4000 6000 a\n6000 16000 h#")
    with pytest.raises(InputError, match=r"1\.00 s of sound.*write them in seconds"):
        read_labels(tmp_path / "a.phn", tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.TextGrid", grid(("words", [(0, 1, "a")])), "no phones.*'words'"),
        ("a.TextGrid", grid(("Mary", [(0, 1, "hello")])), "words such as 'hello'"),
        ("a.TextGrid", grid(("phones", [(0, 1, "a"), (1, 2, "b")]))[:-12], "cut short"),
        ("a.TextGrid", "this is not a grid", "not a TextGrid"),
        ("a.txt", "0\t1\tplease\n1\t2\tcall", "words such as 'please'"),
        ("a.lab", "0 2000 a\n2000 4000 b", "samples cannot be told"),
        ("a.lab", "0 1 a\n0.5 1.5 b", "'a' and 'b' overlap"),
        ("a.txt", "\t1\ta\n1\t2\tb", "line 1"),
        ("a.lab", "0 0.5 sil\n0.5 0.1 a\n0.6 0.1 b", "end before they start.*duration"),
        ("a.txt", "phones\t\t0.5\t0.6\ta\nphones\t\t0.6\t0.7\tb", "ELAN.*export a TextGrid"),
        ("a.lab", "0 1 17\n1 2 4", "no named phones"),
        ("a.lab", "0.x 1 a\n1 2 b", "line 1"),
        ("a.ctm", "y 1 0 1 a\nz 1 0 1 b", "2 recordings"),
        ("a.ctm", "a 1 0 1 12", "phone is a number"),
        ("a.csv", "start,end,word\n0,1,go", "start, end and phone"),
        ("a.csv", "start,end,phone\n0,,a", "line 2: a time is blank"),
    ],
)
def test_labels_that_would_mislead_are_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, text)
