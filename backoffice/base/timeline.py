"""The history, in words."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db.models import F, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.access.roles import ROLE_NAMES
from backoffice.base.display import moment, provider_title, tone_of
from backoffice.base.secrecy import safe_text
from backoffice.base.wording import actor_name, name_of_code, words
from payments.models import History, Seller

# Of each kind of line. A provider's long outage can write thousands.
MOST_LINES = 200

CALLS = {
    "start": _("Create a payment link"),
    "close": _("Close a payment link"),
    "capture": _("Capture the payment"),
    "cancel": _("Cancel the authorisation"),
    "refund": _("Send a refund"),
    "recipient": _("Register the recipient"),
    "payout": _("Send a payout"),
}
OUTCOMES = {
    "accepted": pgettext_lazy("call", "accepted"),
    "refused": pgettext_lazy("call", "refused"),
    "not_sent": pgettext_lazy("call", "not sent"),
    "unknown": pgettext_lazy("call", "outcome unknown"),
}
# A line that is not here is named by the sentence `line.<what>`, which any module can declare.
LINES = {
    "order.open": _("Order open for payment"),
    "order.authorized": _("Order authorised"),
    "order.paid": _("Order paid"),
    "order.partially_refunded": _("Order partly refunded"),
    "order.refunded": _("Order refunded"),
    "order.canceled": _("Order cancelled"),
    "order.released": _("Seller's share released"),
    "attempt.starting": _("Payment link requested"),
    "attempt.open": _("Payment link ready"),
    "attempt.processing": _("Customer is paying"),
    "attempt.declined": _("Payment declined"),
    "attempt.succeeded": _("Payment link paid"),
    "attempt.closed": _("Payment link withdrawn"),
    "payment.authorized": _("Money held on the customer's account"),
    "payment.succeeded": _("Money received"),
    "payment.canceled": _("Hold on the customer's account lifted"),
    "refund.pending": _("Refund pending"),
    "refund.succeeded": _("Refund succeeded"),
    "refund.failed": _("Refund failed"),
    "payout.pending": _("Payout pending"),
    "payout.succeeded": _("Payout succeeded"),
    "payout.failed": _("Payout failed"),
    "payout.unfunded": _("The provider lacked the funds, so it waits for them"),
    "dispute.open": _("Dispute opened"),
    "dispute.won": _("Dispute won"),
    "dispute.lost": _("Dispute lost"),
    "recovery.began": _("Outgoing money held, to catch up with the providers"),
    "recovery.confirmed": _("The database has been restored"),
    "recovery.found_more": _("More forgotten money was found, so the recovery goes on"),
    "recovery.ended": _("Recovery ended"),
    "staff.erase_customer": _("Erased the customer's details"),
    "staff.check_month": _("Had the providers read for a month"),
    "staff.sign_month": _("Signed for what could not be read"),
    "staff.close_month": _("Closed a month"),
    "staff.account_numbers": _("Changed the account numbers"),
    "staff.check_lists": _("Read the unchecked lists again"),
    "staff.end_recovery": _("Asked to end the recovery"),
    "staff.waive_lists": _("Went on without a provider's lists"),
    "seller.adjusted": _("Balance adjusted"),
    "seller.updated": _("Seller changed"),
    "event.resent": _("Event resent"),
    "endpoint.created": _("Endpoint created"),
    "endpoint.secret_rotated": _("Endpoint's secret rotated"),
    "endpoint.disabled": _("Endpoint disabled"),
    "staff.check": _("Asked the provider"),
    "staff.retry_key": _("Retried a request key"),
    "staff.refund": _("Asked for a refund"),
    "staff.repay": _("Asked for a refund by a payout"),
    "staff.record_payment": _("Booked a payment outside any provider"),
    "staff.record_payout": _("Booked a payout made by hand"),
    "staff.adjust": _("Adjusted the seller's balance"),
    "staff.read_balances": _("Read the providers' balances"),
    "staff.opening": _("Gave an opening balance"),
    "staff.top_up": _("Entered a top-up"),
    "staff.withdrawal": _("Entered a withdrawal"),
    "staff.conversion": _("Entered a conversion"),
    "staff.write_off": _("Entered a write-off"),
    "staff.reverse_entry": _("Reversed an entry"),
    "staff.assign": _("Assigned unmatched money"),
    "staff.unassign": _("Undid an assignment"),
    "staff.cancel": _("Asked to cancel the order"),
    "staff.retry_payout": _("Retried a failed payout"),
    "staff.pay_seller": _("Asked to pay the seller"),
    "staff.start_run": _("Started a payout run"),
    "staff.retry_run": _("Retried a run's failed payouts"),
    "staff.add_schedule": _("Added a payout schedule"),
    "staff.set_schedule": _("Changed a payout schedule"),
    "staff.stop_schedule": _("Stopped a payout schedule"),
    "staff.retry_refund": _("Retried a failed refund"),
    "staff.dispute_result": _("Recorded the dispute's result"),
    "staff.never_happened": _("Declared that it never happened"),
    "staff.withdraw": _("Withdrew it before it was sent"),
    "staff.identify": _("Identified it at the provider"),
    "staff.failure_final": _("Declared the failure final"),
    "staff.close_case": _("Closed a case"),
    "staff.pause": _("Paused outgoing money"),
    "staff.resume": _("Resumed outgoing money"),
    "staff.repeat_send": _("Repeated a call on purpose, to check the provider"),
    "staff.reprocess_webhook": _("Reprocessed a webhook"),
    "staff.set_payouts": _("Changed how the seller is paid"),
    "staff.set_destination": _("Changed the seller's destination"),
    "staff.approve_destination": _("Approved the new destination"),
    "staff.refuse_destination": _("Refused the new destination"),
    "staff.approve": _("Approved the payout"),
    "staff.set_approval_limit": _("Changed an approval limit"),
    "staff.import_sellers": _("Imported sellers from a file"),
    "staff.create_merchant": _("Created the merchant"),
    "staff.create_api_key": _("Created an API key"),
    "staff.revoke_api_key": _("Revoked the API key"),
    "staff.resend_failures": _("Resent an endpoint's failures"),
    "staff.create_link": _("Created a payment link"),
    "staff.account": _("Saved the account"),
    "staff.add_account": _("Added the account"),
    "staff.edit_account": _("Changed the account's name or email"),
    "staff.deactivate": _("Deactivated the account"),
    "staff.reactivate": _("Reactivated the account"),
    "staff.grant_viewer": _("Gave the viewer role"),
    "staff.grant_operator": _("Gave the operator role"),
    "staff.grant_finance": _("Gave the finance role"),
    "staff.grant_administrator": _("Gave the administrator role"),
    "staff.revoke_viewer": _("Took away the viewer role"),
    "staff.revoke_operator": _("Took away the operator role"),
    "staff.revoke_finance": _("Took away the finance role"),
    "staff.revoke_administrator": _("Took away the administrator role"),
    "staff.set_password": _("Changed the password"),
    "staff.unlock": _("Lifted the lock-out"),
    "staff.sign_in_link": _("Made a sign-in link"),
    "staff.enrol": _("Set up a second factor"),
    "staff.reset_sign_in": pgettext_lazy("done", "Reset the second factor"),
}
_SOURCES = {
    "api": _("API"),
    "customer": _("customer"),
    "webhook": _("webhook"),
    "page": _("routine check"),
    "return": _("customer"),
    "poll": _("routine check"),
    "reply": _("provider's reply"),
    "look-up": _("look-up"),
    "sender": _("look-up"),
    "checkout": _("checkout"),
    "expiry": _("expiry"),
    "reconciliation": _("reconciliation"),
}
_ENDINGS = {
    "replaced": _("No longer needed"),
    "expired": _("Expired"),
    "lost": _("The provider's reply was lost"),
    "refused": _("The provider refused it"),
}
# The detail of `staff.account`, which older releases wrote, lists these and the account's roles.
_RIGHTS = {**ROLE_NAMES, "is_superuser": ROLE_NAMES["administrator"], "is_active": _("active")}
# The lines whose detail is a `failure_code`.
_FAILURES = ("refund.failed", "payout.failed", "attempt.declined")


@dataclass(frozen=True)
class TimelineItem:
    at: datetime
    kind: object
    text: object
    detail: object = ""
    source: object = ""
    address: str = ""
    tone: str = "plain"

    @property
    def time(self) -> str:
        return moment(self.at)


def history_items(history: QuerySet[History]) -> list[TimelineItem]:
    """The latest lines, oldest first."""
    # The sum keeps PostgreSQL from walking the primary key in search of them.
    latest = history.order_by((F("id") + 0).desc())[:MOST_LINES]
    return [_item(line) for line in reversed(list(latest))]


def source_name(source: str) -> str:
    """Who brought some news: a part of the service, a provider or a person."""
    return str(_SOURCES.get(source) or actor_name(provider_title(source)))


def _item(line: History) -> TimelineItem:
    family, *rest = line.what.split(".")
    detail, tone = _detail(line), tone_of(line.what.rpartition(".")[2])
    if family == "call":
        call, outcome = rest
        text = _("%(call)s: %(outcome)s") % {
            "call": CALLS.get(call, call),
            "outcome": OUTCOMES.get(outcome, outcome),
        }
        source = source_name(line.source)
        return TimelineItem(line.created_at, _("Provider call"), text, detail, source, tone=tone)
    title = LINES.get(line.what) or name_of_code("line", line.what)
    if family == "staff":
        who = actor_name(line.source)
        return TimelineItem(line.created_at, _("Staff"), title, detail, who, tone="staff")
    source = source_name(line.source)
    return TimelineItem(line.created_at, _("Status"), title, detail, source, tone=tone)


def _detail(line: History) -> str:
    if line.what in _FAILURES:
        return name_of_code("failure", line.detail)
    if line.what == "attempt.closed" and line.detail in _ENDINGS:
        return str(_ENDINGS[line.detail])
    if line.what == "staff.account":
        return ", ".join(str(_RIGHTS.get(name, name)) for name in line.detail.split(", "))
    if line.what == "seller.updated":
        with suppress(ValueError, TypeError, FieldDoesNotExist):
            changes = dict(json.loads(line.detail))
            return safe_text(" · ".join(_change(name, *pair) for name, pair in changes.items()))
    return words(line.detail)


def _change(field: str, before: Any, after: Any) -> str:
    def shown(value: Any) -> object:
        if isinstance(value, dict):
            return " ".join(value.values())
        if field == "payouts":
            return Seller.Payouts(value).label
        return provider_title(value) if field == "provider" else value

    column: Any = Seller._meta.get_field(field)
    names = {"field": capfirst(column.verbose_name), "before": shown(before), "after": shown(after)}
    return _("%(field)s: %(before)s → %(after)s") % names
