"""Removing each rule of `decide` in turn. Run as a module, it prints what catches each, as JSON."""

import gc
import json
from unittest.mock import patch

from tests.simulation.plots import draw_plan
from tests.simulation.service.database import running_database

# The plot that aims at each rule, and the world to begin with, which only saves time.
AIMED_AT = {
    "a_resend_is_harmless": ("refunds.unknown_for_long", 15),
    "its_key_is_unspent": ("payouts.key_in_use", 1),
    "no_other_try_moves": ("payouts.given_up_and_retried", 7),
    "the_payment_covers_the_refund": ("refunds.overtaken", 1),
    "our_records_are_whole": ("restores.balance_paid_again", 1),
    "outgoing_money_is_not_paused": ("refunds.held_by_a_pause", 1),
    "the_seller_is_not_paused": ("payouts.request_overtaken", 3),
    "no_equal_transfer_came_to_light": ("refunds.given_up_and_replaced", 1),
    "no_later_refund_was_forgotten": ("restores.waiting_refund_replaced", 5),
    "no_equal_transfer_was_repeated": ("restores.replacement_still_waiting", 20),
    "the_failure_was_not_replaced": ("refunds.fails_and_is_asked_again", 4),
    "no_equal_refund_may_revive": ("refunds.fails_and_revives", 3),
    "the_kept_payment_is_intact": ("payments.pays_twice", 2),
    "an_automatic_payout_is_what_is_owed": ("payouts.share_overtaken", 1),
    "an_automatic_payout_follows_the_seller": ("payouts.share_overtaken", 1),
    "the_destination_is_trusted": ("sellers.controls.new_destination", 1),
    "the_balance_covers_the_payout": ("payouts.request_overtaken", 1),
    "nothing_that_it_draws_on_is_in_doubt": ("refunds.marked_but_not_listed", 1),
    "a_large_day_is_approved": ("sellers.controls.above_the_limit", 1),
    "the_provider_has_the_funds": ("sellers.funds.runs_dry", 1),
    "we_have_just_looked": ("refunds.overtaken", 18),
}
# Beside a second plot, this one's waiting transfer is mostly sent by the other's workers.
_PLAYED_ALONE = ("restores.replacement_still_waiting",)
_MOST_WORLDS = 30


def catch(rule: str) -> dict[str, object]:
    """The first world that breaks without the rule, and what breaks there without and with it."""
    from payments.services.dispatch import policy
    from tests.simulation.playing import play

    plot, first = AIMED_AT[rule]
    others = [each for each in policy.RULES if each.__name__ != rule]
    for world in range(first, first + _MOST_WORLDS):
        plan = draw_plan(1, world, plot, size=1 if plot in _PLAYED_ALONE else 2)
        with patch.object(policy, "RULES", others):
            broken = [violation.rule for violation in play(plan).violations]
        if broken:
            break
    return {"world": world, "without": broken, "with": [v.rule for v in play(plan).violations]}


if __name__ == "__main__":
    with running_database():
        gc.freeze()
        print(json.dumps({rule: catch(rule) for rule in AIMED_AT}))
