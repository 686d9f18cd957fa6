from django.db import connection

from payments.services.actions.runs import making
from tests.payments.runs.steps import ask, paid, sellers_owed, standing
from tests.support.shop import expect


def test_a_worker_that_wakes_after_its_turn_leaves_the_run_alone(shop):
    sellers_owed(shop, 3000)
    run = expect(ask(shop), 202)
    frozen = []

    def freeze_after_the_claim(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith('UPDATE "payments_payoutrun"') and not frozen:
            frozen.append(sql)
            shop.pass_time(seconds=61)
            shop.work()
        return result

    with connection.execute_wrapper(freeze_after_the_claim):
        making.advance_run(run["id"])
    assert frozen
    assert (standing(shop, run)["status"], paid(shop)) == ("finished", [3000])
