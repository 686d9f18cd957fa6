"""For each owner that unmatched money can be given: what that does, and what must be asked."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base.display import moment_text, money
from backoffice.base.terms import Terms
from backoffice.base.wording import name_of_code
from payments.models import Assignment, Order, Seller
from payments.services.actions.unmatched import PaidByHand, paid_by_hand

Owner = Assignment.Owner

# Of each kind of money that was paid by other means.
_MOST_OFFERED = 100

_FOLLOWS = _("A later refund, dispute or reversal of these rows is booked there too.")
_UNDO = _("No money is sent, and this can be undone.")
CONSEQUENCES: dict[str, list[Any]] = {
    Owner.ORDER: [
        _(
            "The payment pays for the order: the shop is told, and sellers earn their shares. "
            "This cannot be undone."
        ),
        _("An order is paid once. Any further payment is a surplus, which PayOnce refunds."),
    ],
    Owner.SELLER: [
        _(
            "A payment is added whole to the seller's balance, and is sent at once if they are "
            "paid automatically. This can be undone while their balance covers it."
        ),
        _(
            "A payout comes off their balance, and the shop is told of it. Only an adjustment can "
            "then correct that."
        ),
    ],
    Owner.EXTERNAL: [
        _(
            "Use this if these rows are the very money of something that is already booked as "
            "paid by other means. It then counts once."
        ),
        _UNDO,
    ],
    Owner.TOP_UP: [_("These rows are booked as money that came from your bank."), _FOLLOWS, _UNDO],
    Owner.WITHDRAWAL: [
        _("These rows are booked as money that went to your bank."),
        _FOLLOWS,
        _UNDO,
    ],
    Owner.CONVERSION: [
        _("Each of these rows is booked as one side of a conversion."),
        _FOLLOWS,
        _UNDO,
    ],
    Owner.WRITE_OFF: [
        _(
            "These rows are booked as a loss or a gain. A customer who paid a wrong amount no "
            "longer counts as being owed it."
        ),
        _FOLLOWS,
        _UNDO,
    ],
    Owner.OTHER_SYSTEM: [
        _("These rows are booked as another system's money, and open no more cases."),
        _FOLLOWS,
        _UNDO,
    ],
}


class NamedField(forms.CharField):
    """An order or a seller, by its reference or its id."""

    def __init__(self, model: type[Order] | type[Seller], label: Any) -> None:
        super().__init__(label=label, max_length=500)
        self.model = model

    def clean(self, value: Any) -> Any:
        terms = Terms(super().clean(value))
        exact = list(self.model.objects.filter(Q(id__in=terms.ids) | Q(reference=terms.typed))[:2])
        found = exact or list(self.model.objects.filter(terms.by_name)[:2])
        if not found:
            raise ValidationError(gettext("Nothing has this reference or id."))
        if len(found) > 1:
            raise ValidationError(gettext("Several have this reference. Give the id."))
        return found[0]


def owner_fields(owner: str, total: int, currency: str) -> dict[str, forms.Field]:
    """They are named as `assign` names its arguments."""
    if owner == Owner.ORDER:
        return {
            "target": NamedField(Order, _("The order's reference or id")),
            "return_surplus": forms.BooleanField(
                label=_("If it is a surplus, refund it to the customer"), required=False
            ),
        }
    if owner == Owner.SELLER:
        return {"target": NamedField(Seller, _("The seller's reference or id"))}
    if owner != Owner.EXTERNAL:
        return {}
    # The closest in amount come first.
    rows = {
        row.id: row
        for table in paid_by_hand(total, currency)
        for row in table.order_by("left", "-created_at")[:_MOST_OFFERED]
    }
    choice = forms.TypedChoiceField(
        label=_("It is the money of"),
        choices={"": "–", **{name: _described(row) for name, row in rows.items()}},
        coerce=rows.__getitem__,
        help_text=_("If it is not here, first book it on the order's or the seller's page."),
    )
    return {"target": choice}


def _described(row: PaidByHand) -> str:
    kind = name_of_code("kind", str(row._meta.model_name)).capitalize()
    whose = getattr(row, "seller", None) or row.order
    return f"{kind} · {money(row.amount, row.currency)} · {whose} · {moment_text(row.created_at)}"
