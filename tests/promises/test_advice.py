from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from agent.promises.finder import find_next_step, find_promise

NOW, ZONE = datetime(2027, 1, 5, tzinfo=UTC), ZoneInfo("Asia/Shanghai")


@pytest.mark.parametrize(
    "text",
    [
        "Next steps: sign the lease.",
        "Next step: sign the lease by Friday.",
        "The next step is to pay the deposit.",
        "**Next steps:**\n\n1. Read the contract\n2. Sign it\n3. Send it to the agent tomorrow",
        "## Next steps\n- Book a viewing\n- Get renter's insurance",
        "Next step: check your passport's expiry date.",
        "To do: bring two photos.",
        "下一步：签合同并交押金。",
        "后续：\n1. 周五去银行\n2. 提交材料",
    ],
)
def test_advice_to_the_owner_is_no_promise(text):
    assert find_promise(text, NOW, ZONE) is None


@pytest.mark.parametrize(
    "text",
    [
        "Next step: draft phase 3.",
        "Next steps: compare the quotes and write up the result.",
        "My next steps: book a viewing.",
        "Next steps:\n- Sign the lease\n- I'll check the listing again tomorrow",
        "下一步：整理报价。",
    ],
)
def test_morrows_own_step_is_still_a_promise(text):
    assert find_promise(text, NOW, ZONE)


def test_a_step_in_a_description_is_addressed_to_morrow():
    assert find_next_step("Find a flat.\nNext steps: book a viewing", "Flats", NOW, ZONE)
