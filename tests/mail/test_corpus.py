import os
from pathlib import Path

import pytest

from benchmarks import corpus

pytestmark = pytest.mark.skipif(not os.environ.get("MORROW_CORPUS"), reason="MORROW_CORPUS is not set")


def test_public_mail_is_read_and_judged_within_the_targets():
    results = corpus.measure(Path(os.environ["MORROW_CORPUS"]))
    assert corpus.missed_targets(results) == []
    assert corpus.wrong(results[corpus.FILES]) == []
    assert corpus.wrong(results[corpus.REPLIES]) == []
