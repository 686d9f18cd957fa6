import pytest

from payments.models import Case
from payments.services.actions.cases import close_case
from payments.services.base.errors import Refusal
from tests.payments.steps import BY
from tests.payments.test_funds import owed


def test_a_payout_that_is_unknown_again_under_its_next_key_gets_a_new_case(shop, sandbox):
    sandbox.configure(balance_unauthorized=True)
    sandbox.set_balance("flutterwave", "XOF", 0)
    owed(shop, "flutterwave", 10_000)
    sandbox.fault("drop", "flutterwave", "payout", when="after")
    shop.work()
    sandbox.fault("unavailable", "flutterwave", "list", times=None)
    shop.pass_time(minutes=5)
    shop.work()
    first = Case.objects.get(kind="unknown_outcome", closed_at=None)

    sandbox.heal()
    sandbox.top_up("flutterwave", "XOF", 50_000)
    sandbox.fault("drop", "flutterwave", "payout")
    shop.settle(4, minutes=11)
    assert len(sandbox.calls(operation="payout")) == 2
    assert "unknown_outcome" in shop.cases()
    first.refresh_from_db()
    with pytest.raises(Refusal, match="already closed"):
        close_case(first, **BY)
