"""`decide`, on every combination of the things that it looks at."""

import itertools
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from payments.services.dispatch import policy
from payments.services.dispatch.policy import Call, Drop, Escalate, LookUp, Send, SendRules, Wait
from payments.services.dispatch.position import (
    AccountFunds,
    DayLimit,
    KeptPayment,
    NewDestination,
    Outflow,
    PaymentPosition,
    SellerPosition,
)

NOW = datetime(2027, 1, 1, tzinfo=UTC)
LEASE = timedelta(minutes=1)
ASKED = NOW - timedelta(hours=30)
TICK = timedelta(microseconds=1)


def other(amount=100, asked_at=ASKED - TICK, **fields):
    return Outflow(amount=amount, asked_at=asked_at, **fields)


# Each option is (the answer that it calls for by itself, or None; the fields that it sets).
LOOKS = [
    (None, {"looked_at": NOW - 10 * LEASE}),
    (LookUp(), {"looked_at": NOW - 10 * LEASE - TICK}),
    (LookUp(), {"looked_at": None}),
]
KEYS = [(None, {}), (Drop("reference_already_used"), {"key_spent": True})]
HOLDS = [
    (None, {}),
    (Wait("pause"), {"is_paused": True}),
    (Wait("recovery"), {"is_recovering": True}),
]
TRIES = [
    (None, []),
    (Drop("paid_meanwhile"), [other(7, is_same_debt=True)]),
    (Wait("balance"), [other(7, is_same_debt=True, may_revive=True)]),
]
HARMLESS_OTHERS = [
    other(),
    other(surfaced_at=ASKED - TICK),
    other(99, may_be_a_repeat=True),
]
LOST = Drop("lost_in_restore")
EQUALS = [
    (None, HARMLESS_OTHERS),
    (Drop("possible_duplicate"), [other(surfaced_at=ASKED)]),
    (LOST, [other(may_be_a_repeat=True)]),
]
KEPT = [
    (None, None),
    (None, KeptPayment(refunds=(other(),))),
    *(
        (Drop("kept_payment_not_intact"), kept)
        for kept in [
            KeptPayment(is_readable=False),
            KeptPayment(is_disputed=True),
            KeptPayment(refunds=(other(is_ours=False),)),
            KeptPayment(refunds=(other(asked_at=ASKED),)),
        ]
    ),
]


def refunds():
    """Each with the objections that come before a pause, and those that come after."""
    others = [
        *EQUALS,
        (None, [other(99, surfaced_at=NOW), other(is_ours=False, surfaced_at=NOW)]),
        (None, [other(99, may_revive=True), other(asked_at=ASKED + TICK)]),
        (Wait("balance"), [other(may_revive=True)]),
        (None, [other(99, forgotten_since=ASKED)]),
        (LOST, [other(99, forgotten_since=ASKED + TICK)]),
    ]
    failures = [(None, None), (None, ASKED - TICK), (Drop("possible_duplicate"), ASKED - LEASE)]
    for (by_try, tries), (by_equal, equals), (by_retry, failed_at), (
        by_kept,
        kept,
    ), gone, doubt in itertools.product(TRIES, others, failures, KEPT, (200, 201), (0, 300)):
        earlier = other(asked_at=ASKED - LEASE)
        if failed_at == ASKED - TICK:
            equals = [e for e in equals if e.asked_at != failed_at]
            by_equal = by_equal if equals else None
        elif failed_at is None or by_retry:
            equals = [*equals, earlier]
        position = PaymentPosition(
            **{"amount": 100, "asked_at": ASKED, "received_at": ASKED, "owed": 300},
            **{"gone": gone, "in_doubt": doubt, "others": (*tries, *equals)},
            **{"retries_failure_at": failed_at, "kept": kept},
        )
        uncovered = Drop("amount_exceeds_refundable") if gone > 200 else None
        surfaced, revivable = (by_equal, None) if isinstance(by_equal, Drop) else (None, by_equal)
        yield position, [by_try, uncovered], [surfaced, by_retry, revivable, by_kept]


def payouts():
    others = [*EQUALS, (None, [other(99, surfaced_at=NOW)])]
    flags = [(False, True)] * 4
    for (by_try, tries), (
        by_equal,
        equals,
    ), gone, doubt, automatic, paused, moved, taken in itertools.product(
        TRIES, others, (199, 200, 201), (0, 1), *flags
    ):
        position = SellerPosition(
            **{"amount": 100, "asked_at": ASKED, "owed": 300, "gone": gone, "in_doubt": doubt},
            **{"others": (*tries, *equals), "is_automatic": automatic, "is_paused": paused},
            **{"has_moved": moved, "taken_back": int(taken)},
        )
        later = [Wait("pause") if paused else None]
        if automatic:
            later += [Drop("superseded") if gone > 200 or moved or taken else None]
        else:
            lately = any(each.surfaced_at in (ASKED, NOW) for each in equals)
            short = Drop("possible_duplicate") if lately else Wait("balance")
            later += [by_equal, short if gone > 200 else None]
        yield position, [by_try], later


def sends():
    """The call's history and the provider's terms, with the objection that comes first."""
    yield {}, {"can_resend": False}, None
    sent = {"first_sent_at": NOW - timedelta(hours=23)}
    yield sent, {"resend_window": timedelta(hours=23)}, None
    yield sent, {"resend_window": timedelta(hours=23) - TICK}, Escalate()
    yield sent, {"can_resend": False}, Escalate()


def questions():
    positions = [(None, [], []), *refunds(), *payouts()]
    for (history, terms, first), (by_look, look), (by_key, key), (
        by_pause,
        pause,
    ) in itertools.product(sends(), LOOKS, KEYS, HOLDS):
        call, rules = Call(**history, **look, **key), SendRules(lease=LEASE, **terms, **pause)
        for position, before, after in positions:
            own_mark = history and isinstance(position, PaymentPosition)
            doubtful = position and position.in_doubt and position.gone + position.in_doubt > 200
            objections = [
                *(first, by_key, *before, by_pause if position else None, *after),
                *(Wait("balance") if doubtful and not own_mark else None, by_look),
            ]
            # One that may have moved was not waiting in the backup.
            objections = [each for each in objections if not (history and each == LOST)]
            answer = next(filter(None, objections), Send())
            yield (
                call,
                position,
                rules,
                Escalate() if history and isinstance(answer, Drop) else answer,
            )


def controls():
    """The rules on a payout's destination, day and funds, among themselves and beside others."""
    destinations = [
        (None, None),
        (None, NewDestination(clears_at=NOW)),
        (Wait("new_destination"), NewDestination(clears_at=NOW + TICK)),
        (Wait("new_destination"), NewDestination(clears_at=None)),
        (Drop("destination_not_approved"), NewDestination(clears_at=ASKED, is_rejected=True)),
    ]
    days = [
        (None, None),
        (None, DayLimit(limit=150, used=50)),
        (Wait("approval"), DayLimit(limit=150, used=51)),
        (Wait("approval"), DayLimit(limit=0)),
    ]
    funds = [
        (None, None),
        (None, AccountFunds(cost=101, available=111, kept_for_others=10)),
        (Wait("funds"), AccountFunds(cost=101, available=111, kept_for_others=11)),
        (Wait("funds"), AccountFunds(cost=101, available=100)),
    ]
    histories = [(None, 0), (None, 1), (NOW, 0), (NOW, 1)]
    for (by_place, place), (by_day, day), (by_funds, fund), (by_pause, pause), (
        by_look,
        look,
    ), (sent_at, count), gone in itertools.product(
        destinations, days, funds, HOLDS, LOOKS, histories, (200, 201)
    ):
        call = Call(first_sent_at=sent_at, sends=count, **look)
        rules = SendRules(lease=LEASE, **pause)
        terms = {"amount": 100, "asked_at": ASKED, "owed": 300, "day_limit": day, "funds": fund}
        last = [not (sent_at and count) and by_day, not sent_at and by_funds, by_look, Send()]
        first = [by_pause, by_place, Wait("balance") if gone > 200 else None]
        answer = next(filter(None, first + last))
        position = SellerPosition(**terms, gone=gone, new_destination=place)
        yield call, position, rules, Escalate() if sent_at and isinstance(answer, Drop) else answer
        # A refund that is sent as a payout has no seller.
        refund = PaymentPosition(**terms, received_at=ASKED)
        yield call, refund, rules, next(filter(None, [by_pause, *last]))


@pytest.fixture(scope="module")
def every_question():
    return [*controls(), *questions()]


def test_every_combination_gets_the_first_objection_that_applies(every_question):
    answers = Counter()
    for call, position, rules, expected in every_question:
        assert policy.decide(call, position, rules, NOW) == expected, (call, position, rules)
        answers[expected] += 1
    # Send, LookUp, Escalate, the six waits, and each of the eight codes.
    assert len(answers) == 17


@pytest.mark.parametrize("rule", policy.RULES, ids=lambda rule: rule.__name__)
def test_each_rule_alone_stops_some_send(every_question, monkeypatch, rule):
    monkeypatch.setattr(policy, "RULES", [each for each in policy.RULES if each is not rule])
    assert any(
        policy.decide(call, position, rules, NOW) == Send()
        for call, position, rules, expected in every_question
        if expected != Send()
    )
