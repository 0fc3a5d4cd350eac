"""More seeds of the property in tests/real/test_authority_property.py, and proof that it finds a planted fault."""

import pytest

from agent.core.grant import OWNER, Grant
from agent.knowledge.vault import Vault
from tests.clones.random_calls import play_seed


@pytest.mark.parametrize("seed", range(3, 60))
def test_no_sequence_of_tool_calls_widens_a_grant_or_clears_exposure(world, seed):
    assert play_seed(world, seed).faults == []


@pytest.mark.parametrize(
    ("owner", "name", "broken", "fault", "seed"),
    [
        (Grant, "handed_down", lambda grant: OWNER, "handed on more than it had", 2),
        (Vault, "is_exposed", lambda *arguments: False, "outside text", 0),
    ],
    ids=["a timer gets the owner's grant", "notes lose their mark"],
)
def test_a_planted_fault_is_found(world, monkeypatch, owner, name, broken, fault, seed):
    monkeypatch.setattr(owner, name, broken)
    assert any(fault in each for each in play_seed(world, seed).faults)
