"""The English phones that the listener tells apart, in ARPAbet."""

SILENCE = "sil"
VOWELS = ("iy", "ih", "ey", "eh", "ae", "aa", "ao", "ow", "uh", "uw", "ah", "er", "ay", "oy", "aw")
CONSONANTS = (
    *("p", "b", "m", "f", "v", "th", "dh", "t", "d", "n", "s", "z"),
    *("sh", "zh", "ch", "jh", "k", "g", "ng", "l", "r", "w", "y", "hh"),
)
PHONES = (SILENCE, *VOWELS, *CONSONANTS)
"""In the order of the listener's probabilities."""

CLASSES = {
    "silence": SILENCE,
    "labial": "p b m f v",
    "bilabial": "p b m",
    "rounded": "w uw ow ao uh oy sh zh ch jh r er",
    "apical": "t d n s z l th dh",
    "coronal stop": "t d n ch jh",
    "sibilant": "s z sh zh ch jh",
    "postalveolar": "sh zh ch jh",
    "velar": "k g ng",
    "palatal": "iy y ih ey",
    "front": "iy y ih ey eh ae",
    "high": "iy y uw w k g ng",
    "low": "aa ae ay aw ao ah",
    "back": "aa ao ow oy l w ah",
    "nasal": "m n ng",
    "rhotic": "r er",
}
"""Phones that look alike in the vocal tract, so that what is learnt of one serves the others."""

RATE = 50
"""Rows of probabilities a second."""

STOPS = ("p b m", "t d n ch jh", "k g ng")
"""The phones that close the airway at the lips, with the tongue's tip, and with its body."""

_SYMBOLS = "i ɪ eɪ ɛ æ ɑ ɔ oʊ ʊ u ʌ ɝ aɪ ɔɪ aʊ p b m f v θ ð t d n s z ʃ ʒ tʃ dʒ k ɡ ŋ l ɹ w j h"
IPA = dict(zip(PHONES[1:], _SYMBOLS.split(), strict=True))
