from email.header import decode_header

from agent.channels.mail import charsets


def test_a_long_run_of_encoded_words_is_decoded_in_pieces_and_loses_none(monkeypatch):
    counts = []
    monkeypatch.setattr(charsets, "decode_header", lambda run: counts.append(run.count("?q?")) or decode_header(run))
    assert charsets.decode_words("=?utf-8?q?a?=" * 1000) == "a" * 1000
    assert max(counts) <= 200
