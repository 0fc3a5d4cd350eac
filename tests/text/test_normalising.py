import unicodedata

import pytest

from agent.knowledge.words import casefolded
from agent.messaging.control_words import read_control
from agent.text.characters import fold
from agent.text.strings import normalised
from tests.mail.incoming import owners_mail


def control_word(text):
    return read_control(owners_mail(f"From: owner@example.com\n\n{text}".encode()))


@pytest.mark.parametrize("read", [fold, casefolded, control_word])
def test_a_long_run_of_combining_marks_is_never_sorted_whole(read, monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    read("a" + "\u0301\u0316" * 3000)
    assert max(lengths) < 2000


@pytest.mark.parametrize("lead", ["", "x", "xx"])
def test_a_letter_keeps_its_accent_wherever_it_stands_in_a_long_text(lead):
    assert normalised(lead + "Ａe\u0301" * 2000) == lead + "Aé" * 2000
