"""A plan in words and tables, for the page and the command alike."""

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from backoffice.base.destinations import destination_in_words
from backoffice.base.display import money
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from backoffice.importing.plan import Plan, Step
from payments.models import Seller


def summary(plan: Plan) -> list[str]:
    counts = _(
        "Sellers to create: %(sellers)s. Opening balances to book: %(balances)s. "
        "Rows that change nothing: %(unchanged)s."
    )
    lines = [counts % plan.counts]
    if leaving := [money(t.paid_at_once, code) for code, t in plan.totals if t.paid_at_once]:
        line = _(
            "Paid out at once, because their sellers are automatic: %(amounts)s. "
            "A pause, a need for approval or a lack of funds holds these like any payout."
        )
        lines.append(line % {"amounts": " · ".join(leaving)})
    if plan.ignored_columns:
        names = safe_text(", ".join(plan.ignored_columns))
        lines.append(_("These columns are unknown, and are ignored: %(names)s.") % {"names": names})
    return lines


def tables(plan: Plan) -> list[Table]:
    totals = [
        [code, *(money(n, code) for n in (total.owed, total.debts, total.paid_at_once))]
        for code, total in plan.totals
    ]
    totals_headers = [_("Currency"), _("Owed to sellers"), _("Owed by sellers"), _("Paid at once")]
    headers = [
        _("Row"),
        *map(capfirst, (_("reference"), _("name"), _("destination"))),
        *(_("Payouts"), _("Opening balance"), _("What this does")),
    ]
    changing = {step.row for step in plan.changes}
    unchanged = [step for step in plan.steps if step.row not in changing]
    return [
        Table(_("Opening balances to book"), totals_headers, totals),
        Table(_("To import"), headers, [_cells(step) for step in plan.changes]),
        Table(_("Unchanged"), headers, [_cells(step) for step in unchanged]),
    ]


def _cells(step: Step) -> list[object]:
    seller = step.seller
    return [
        str(step.row),
        safe_text(seller.reference),
        safe_text(seller.name),
        destination_in_words(seller.provider, seller.destination),
        seller.get_payouts_display(),
        money(step.amount, step.currency) if step.currency else "–",
        " ".join(_effects(step)),
    ]


def _effects(step: Step) -> list[str]:
    is_paused = step.seller.payouts == Seller.Payouts.PAUSED
    paid = step.paid_at_once and money(step.paid_at_once, step.currency)
    effects = [
        (step.creates is not None, _("Creates the seller.")),
        (step.seller.request_digest, _("The seller exists.")),
        (step.differs, _("It keeps its name and how it is paid, which differ in the file.")),
        (step.is_booked, _("Its opening balance is booked already.")),
        (step.to_book, _("Adds the opening balance.")),
        (paid, _("%(amount)s is paid out at once.") % {"amount": paid}),
        (step.to_book > 0 and is_paused, _("It is paid out if the seller is made automatic.")),
    ]
    return [words for applies, words in effects if applies]
