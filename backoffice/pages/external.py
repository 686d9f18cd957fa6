"""Money outside the providers: an order paid in cash, a payout made by hand, an adjustment."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q, QuerySet, Sum
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.amounts import AmountField
from backoffice.base.display import money
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals, by_currency
from backoffice.pages.holds import holds
from payments.models import Order, Payment, Payout, Seller, Transfer
from payments.providers.registry import rules_of
from payments.sentences import Sentence
from payments.services.actions.adjustments import adjust_balance
from payments.services.actions.external import record_payment, record_payout
from payments.services.apply import payable_by_hand
from payments.services.base import references
from payments.services.base.errors import Invalid
from payments.services.intents.limits import obstacle_to_paying
from payments.services.intents.outgoing import STAFF_PREFIX
from payments.services.splits import balance_of
from payments.states import OrderStatus

_BUSINESS, _ANOTHER = "business", "another"
_WHICH_SELLER = Sentence(
    "external.which_seller", "Give a reference here if, and only if, you chose “Another seller”."
)


class RecordPayment(Action[Order]):
    name = "record_payment"
    title = _("Book a payment in cash or by transfer")
    right = Right.MOVE_MONEY
    is_grave = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.status == OrderStatus.OPEN

    def consequences(self) -> list[str]:
        first = gettext(
            "Do this only once the whole %(amount)s has been received. The order becomes paid, "
            "the shop is told, and sellers earn their shares. This cannot be undone."
        )
        return [
            first % {"amount": money(self.row.amount, self.row.currency)},
            gettext(
                "Its payment links are closed where the provider allows. If the customer also "
                "pays online, PayOnce returns that payment."
            ),
            gettext(
                "A seller who holds the money keeps their own share out of it. They owe the rest "
                "of the order and the commission, which come off their balance."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        sellers = Seller.objects.filter(splits__order=self.row).order_by("reference")
        holders = [
            (_BUSINESS, gettext("The business")),
            *((seller.id, f"{seller.name} ({seller.reference})") for seller in sellers),
            (_ANOTHER, gettext("Another seller")),
        ]
        return {
            "method": forms.ChoiceField(
                label=_("How was it paid?"),
                choices=Payment.ExternalMethod.choices,
                widget=forms.RadioSelect,
            ),
            "holder": forms.ChoiceField(
                label=_("Who holds the money?"), choices=holders, widget=forms.RadioSelect
            ),
            "collected_by": forms.CharField(
                label=_("The other seller's reference"), required=False, max_length=255
            ),
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        holder, typed = values["holder"], Terms(values["collected_by"]).text
        if bool(typed) != (holder == _ANOTHER):
            raise Invalid("collected_by", _WHICH_SELLER())
        record_payment(
            self.row,
            reference=f"{STAFF_PREFIX}{self.row.id}",
            method=values["method"],
            collected_by=typed or ("" if holder == _BUSINESS else holder),
            source=self.by,
        )
        return gettext("The payment is booked, and the order is paid.")


class BalanceAction(Action[Seller]):
    right = Right.MOVE_MONEY
    is_grave = True
    own_page_only = True

    @cached_property
    def currencies(self) -> list[str]:
        return list(self.row.balances.order_by("currency").values_list("currency", flat=True))

    def amount_fields(self, currencies: list[str]) -> dict[str, forms.Field]:
        # The amount is read in the currency that comes with it. A wrong one fails its own field.
        chosen = self.request.POST.get("currency", "")
        currency = chosen if chosen in currencies else next(iter(currencies), "")
        # With several to choose from, a default would be booked by oversight.
        is_plain = len(currencies) == 1 or len(self.currencies) == 1
        choices = [*([] if is_plain else [""]), *currencies]
        return {
            "amount": AmountField(currency, label=capfirst(_("amount"))),
            "currency": forms.ChoiceField(
                label=capfirst(_("currency")), choices=[(code, code) for code in choices]
            ),
        }

    def reference_after(self, earlier: QuerySet[Any], amount: int, currency: str) -> str:
        """Named after the one before, so that doing it again after a restore gives the same id."""
        last = earlier.order_by("created_at", "id").values_list("id", flat=True).last()
        return f"{STAFF_PREFIX}{self.row.id}:{references.digest(last, amount, currency)[:12]}"

    def balance_now(self, currency: str) -> str:
        available = money(balance_of(self.row.id, currency).available, currency)
        return gettext("The available balance is now %(amount)s.") % {"amount": available}


class RecordPayout(BalanceAction):
    name = "record_payout"
    title = _("Book a payout made by hand")

    def consequences(self) -> list[str]:
        owed = {code: payable_by_hand(self.row, code) for code in self.currencies}
        amounts = " · ".join(money(amount, code) for code, amount in owed.items() if amount > 0)
        return [
            gettext(
                "Use this for money that the seller got in cash, or from an account that PayOnce "
                "does not know. It comes off their balance, and nothing is sent. This cannot be "
                "undone."
            ),
            gettext("Up to %(amounts)s can be booked.") % {"amounts": amounts}
            if amounts
            else gettext("The seller is owed nothing, so nothing can be booked."),
            gettext(
                "Do not book a payout made in a provider's dashboard: reconciliation books that "
                "one, and it would count twice."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        return self.amount_fields(self.currencies)

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        earlier = Payout.objects.filter(seller=self.row, origin=Transfer.Origin.EXTERNAL)
        reference = self.reference_after(earlier, **values)
        record_payout(self.row, reference=reference, source=self.by, **values)
        booked = gettext("%(amount)s is booked as paid. Nothing was sent.")
        names = {"amount": money(values["amount"], values["currency"])}
        return f"{booked % names} {self.balance_now(values['currency'])}"


class AdjustBalance(BalanceAction):
    name = "adjust"
    title = _("Adjust the balance")

    def consequences(self) -> list[str]:
        lines = [
            gettext(
                "Use this for a bonus, a penalty or an opening balance. It is kept with your "
                "reason, which the seller may be shown. Only another adjustment can undo it."
            ),
            gettext("If you take away, unsent payouts that are no longer covered wait or are cut."),
        ]
        if self.row.payouts == Seller.Payouts.AUTOMATIC:
            leaves = gettext("This seller is paid automatically: what you add is sent at once.")
            lines += [leaves, *holds()]
        return lines

    def state(self) -> object:
        """The page says whether what is added leaves at once."""
        return self.row.payouts

    def fields(self) -> dict[str, forms.Field]:
        payable = rules_of(self.row.provider).payouts
        others = sorted(code for code in payable if not obstacle_to_paying(self.row, code))
        direction = forms.ChoiceField(
            label=_("The seller is owed"),
            choices={"more": _("More: add to the balance"), "less": _("Less: take away from it")},
            widget=forms.RadioSelect,
        )
        currencies = list(dict.fromkeys([*self.currencies, *others]))
        return {"direction": direction, **self.amount_fields(currencies)}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        amount = values["amount"] if values["direction"] == "more" else -values["amount"]
        currency = values["currency"]
        adjust_balance(
            self.row,
            reference=self.reference_after(self.row.adjustments.all(), amount, currency),
            amount=amount,
            currency=currency,
            reason=reason,
            source=self.by,
        )
        booked = gettext("The balance is adjusted by %(amount)s.")
        return f"{booked % {'amount': money(amount, currency)}} {self.balance_now(currency)}"


class AdjustmentAdmin(RecordAdmin):
    plural = _("adjustments")
    list_display = ("reference", "amount", "reason", "seller", "created_at")
    list_select_related = ("seller",)
    details = ("merchant", "id")

    def matches(self, terms: Terms) -> Q:
        return terms.by_name

    def add_up(self, rows: Rows) -> Totals:
        sums = {
            gettext("Added to balances"): Sum("amount", filter=Q(amount__gt=0)),
            gettext("Taken from balances"): Sum("amount", filter=Q(amount__lt=0)),
        }
        return by_currency(rows, sums)
