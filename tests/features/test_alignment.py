import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mri_inv import Label, MriInvError
from mri_inv.features.alignment import agreement, align, decode, in_english, probabilities
from mri_inv.features.alphabets import english_phones
from mri_inv.features.dictionary import MAX_WORDS, pronounce
from mri_inv.features.phones import PHONES


def heard(phones, rows=5):
    """Each phone for so many rows, with a little doubt."""
    certain = np.eye(len(PHONES))[[PHONES.index(each) for each in phones.split()]]
    return np.float32(0.96 * certain.repeat(rows, 0) + 0.001)


def timed(phones, text):
    labels = align(heard(phones), pronounce(text), len(phones.split()) / 10)
    return [(round(each.start, 2), each.phone, each.word) for each in labels]


def test_each_phone_of_a_text_gets_the_time_at_which_it_is_heard():
    assert timed("sil b ae d sil m iy sil", "Bad, me!") == [
        *[(0, "", ""), (0.09, "b", "Bad"), (0.19, "ae", "Bad"), (0.29, "d", "Bad")],
        *[(0.39, "", ""), (0.49, "m", "me"), (0.59, "iy", "me"), (0.69, "", "")],
    ]


@pytest.mark.parametrize("vowel", ["iy", "eh"])
def test_the_pronunciation_that_is_heard_is_chosen(vowel):
    assert [phone for _, phone, _ in timed(f"r {vowel} d", "read")] == ["r", vowel, "d"]


@pytest.mark.parametrize("said", ["sil t iy sil", "sil k aa sil", "sil s uw sil"])
def test_a_mispronounced_phone_keeps_its_time(said):
    assert timed(said, "key") == timed("sil k iy sil", "key")


def test_agreement_tells_the_wrong_words():
    right, wrong = (align(heard("m ae d"), pronounce(each), 0.3) for each in ("mad", "sheep"))
    assert agreement(heard("m ae d"), right) > 0.9 > 0.1 > agreement(heard("m ae d"), wrong)


@pytest.mark.parametrize("phones", ["sil sil sil sil sil sil", "b ae"])
def test_a_text_needs_enough_speech(phones):
    with pytest.raises(MriInvError, match="too little speech"):
        timed(phones, "a rather long sentence")


@given(st.lists(st.sampled_from(PHONES), min_size=1, max_size=8))
def test_decoded_phones_cover_the_sound_and_give_back_what_was_heard(phones):
    rows = heard(" ".join(phones))
    labels = decode(rows, len(phones) / 10)
    assert [each.start for each in labels[1:]] == [each.end for each in labels[:-1]]
    assert (labels[0].start, labels[-1].end) == (0, len(phones) / 10)
    assert all(each.model_labelled for each in labels)
    assert (probabilities(labels, rows).argmax(1) == rows.argmax(1)).all()


def test_a_slip_of_one_row_is_not_a_phone():
    rows = heard("aa aa")
    rows[4] = (rows[4] + 2 * heard("t")[0]) / 3
    assert [each.phone for each in decode(rows, 0.2)] == ["aa"]


@pytest.mark.parametrize(
    "symbols", ["CH IY1 Z DH AH0", "ch iy z dh ax", "t͡ʃʰ ˈiː z ð ə", "tS i: z D @"]
)
def test_arpabet_ipa_and_sampa_name_the_same_phones(symbols):
    assert english_phones(symbols.split()) == ["ch", "iy", "z", "dh", "ah"]


def test_labels_in_no_known_alphabet_are_not_guessed_at():
    assert in_english([Label(0, 1, each) for each in ("tone1", "ʕ", "ʀ", "m")]) is None


def test_an_unknown_symbol_among_known_ones_is_left_to_the_ear():
    labels = [Label(n / 10, (n + 1) / 10, each) for n, each in enumerate("sssssʀ")]
    assert probabilities(labels, heard("aa " * 6)).argmax(1)[[0, -1]].tolist() == [
        PHONES.index("s"),
        PHONES.index("aa"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "don't cafe well known",
        "\ufeff“Don\u2019t” CAFÉ…\r\n well-known.",
        "don't cafe\u0301 well—known",
    ],
)
def test_text_as_people_type_it_has_the_same_phones(text):
    phones = [" ".join(word.pronunciations[0]) for word in pronounce(text)]
    assert phones == ["d ow n t", "k ah f ey", "w eh l", "n ow n"]


def test_a_made_up_word_is_given_as_phones():
    arpabet, ipa = pronounce("[b l ih k] [b l ɪ k]")
    assert arpabet.pronunciations == ipa.pronunciations == [("b", "l", "ih", "k")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a blicket", "lacks 'blicket'"),
        ("42 pens", "numbers as words"),
        ("[b zz]", "not a list of English phones"),
        (" ?! ", "no words"),
        ("a " * (MAX_WORDS + 1), "over the limit"),
    ],
    ids=lambda each: each[:12],
)
def test_a_text_that_cannot_be_pronounced_is_refused_with_the_cause(text, cause):
    with pytest.raises(MriInvError, match=cause):
        pronounce(text)
