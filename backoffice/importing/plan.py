"""What a file would change, and changing exactly that, or nothing.

An import only adds. It never changes a seller, so it is no way round a new destination's wait.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _

from backoffice.base.display import money
from backoffice.base.wording import words
from backoffice.importing.columns import DESTINATION, accounts_by_word, folded, modes_by_word
from backoffice.importing.faults import BadFile, Fault
from backoffice.importing.rows import Row
from backoffice.importing.sheet import read_sheet
from payments.models import Adjustment, Merchant, Seller
from payments.providers.registry import enabled_providers, rules_of
from payments.sentences import Sentence
from payments.services.actions.adjustments import adjust_balance
from payments.services.actions.api_keys import history_subject
from payments.services.actions.sellers import create_seller, id_of_seller
from payments.services.base import references
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name
from payments.services.intents.limits import check_payout_currency
from payments.services.splits import OPENING_PREFIX

Sentence("line.seller.imported", "Imported from a file")
_IMPORTED = Sentence(
    "import.done", "Sellers created: %(sellers)s. Opening balances booked: %(balances)s."
)


@dataclass
class Step:
    """What one row comes to. A seller that is still to be created is an unsaved one."""

    row: int
    seller: Seller
    # Set on the row that creates the seller: its destination, as `create_seller` takes it.
    creates: dict[str, str] | None = None
    # The opening balance, if the row has one, and whether an earlier import booked it.
    amount: int = 0
    currency: str = ""
    is_booked: bool = False
    paid_at_once: int = 0
    # The file has another name or way of paying for an existing seller, which keeps its own.
    differs: bool = False

    @property
    def to_book(self) -> int:
        return 0 if self.is_booked else self.amount


@dataclass(frozen=True)
class Total:
    owed: int
    debts: int
    paid_at_once: int


@dataclass
class Plan:
    merchant: Merchant
    ignored_columns: list[str]
    steps: list[Step] = field(default_factory=list)

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.creates is not None or step.to_book]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "sellers": sum(step.creates is not None for step in self.steps),
            "balances": sum(bool(step.to_book) for step in self.steps),
            "unchanged": len(self.steps) - len(self.changes),
        }

    @property
    def totals(self) -> Iterator[tuple[str, Total]]:
        """What some sellers owe is not set against what is owed to the others."""
        for currency in sorted({step.currency for step in self.steps if step.to_book}):
            steps = [step for step in self.steps if step.currency == currency]
            owed = sum(max(step.to_book, 0) for step in steps)
            debts = sum(max(-step.to_book, 0) for step in steps)
            yield currency, Total(owed, debts, sum(step.paid_at_once for step in steps))

    @property
    def digest(self) -> str:
        """Of all that the preview shows will happen."""
        terms = ("reference", "name", "provider", "destination", "payouts")
        changes = [
            [getattr(step.seller, name) for name in terms]
            + [step.creates is None, step.to_book, step.currency, step.paid_at_once]
            for step in self.changes
        ]
        return references.digest(self.merchant.pk, changes)


class Outdated(Exception):
    """The file would no longer do what was previewed."""


def plan_import(merchant: Merchant, data: bytes) -> Plan:
    """It changes nothing. Raises `BadFile` with the first fault of each row."""
    try:
        sheet = read_sheet(data)
    except Fault as fault:
        raise BadFile([fault]) from None
    plan, planner, faults = Plan(merchant, sheet.ignored), _Planner(merchant), []
    for number, cells in sheet.rows.items():
        try:
            plan.steps.append(planner.step(Row(number, cells, sheet.headings)))
        except Fault as fault:
            faults.append(fault)
    if faults:
        raise BadFile(faults)
    return plan


@transaction.atomic
def carry_out(merchant: Merchant, data: bytes, digest: str, by: str) -> str:
    """Do what the preview with this digest showed. Returns what to tell the person."""
    # Of two imports at once, the second waits here, then finds the first one's work.
    lock_name(f"import:{merchant.pk}")
    ids = [step.seller.id for step in plan_import(merchant, data).changes]
    list(Seller.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True))
    plan = plan_import(merchant, data)
    if not plan.changes:
        return _("Everything in this file is imported already, so nothing was changed.")
    if plan.digest != digest:
        raise Outdated
    try:
        for step in plan.changes:
            _take(step, by)
    except Refusal as refusal:
        raise Outdated from refusal
    done = _IMPORTED(**plan.counts)
    subject_id = history_subject(merchant)
    note("staff.import_sellers", subject_id=subject_id, order_id=None, source=by, detail=done)
    return words(done)


def _take(step: Step, by: str) -> None:
    seller = step.seller
    if step.creates is not None:
        terms = {
            name: getattr(seller, name) for name in ("reference", "name", "provider", "payouts")
        }
        if not create_seller(seller.merchant, destination=step.creates, **terms)[1]:
            raise Outdated  # the API has just made it
        note("seller.imported", subject_id=seller.id, order_id=None, source=by)
    if step.to_book:
        adjust_balance(
            seller,
            reference=_opening_reference(seller, step.currency),
            amount=step.amount,
            currency=step.currency,
            reason=_("Opening balance"),
            source=by,
        )


def _opening_reference(seller: Seller, currency: str) -> str:
    """From nothing in the file's form, so that no copy of it books the balance again."""
    return f"{OPENING_PREFIX}{seller.id}:{currency}"


class _Planner:
    """Reads rows in order, and remembers those before."""

    def __init__(self, merchant: Merchant) -> None:
        self.merchant, self.providers = merchant, enabled_providers()
        self.accounts, self.modes = accounts_by_word(), modes_by_word()
        # By reference, the step that creates each new seller.
        self.new: dict[str, Step] = {}
        # By its reference, the row of each opening balance.
        self.openings: dict[str, int] = {}

    def step(self, row: Row) -> Step:
        reference = row.reference()
        said = {
            "name": " ".join(row.text("name").split()),
            "provider": row.choice("provider", self.accounts),
            "payouts": row.choice("payouts", self.modes),
        }
        opening = row.opening_balance()
        if earlier := self.new.get(reference):
            step = Step(row.number, earlier.seller)
            if column := self._difference(row, step.seller, said, "name", "payouts"):
                cause = _("Row %(row)s has the same seller, and says otherwise.")
                raise row.fault(column, cause % {"row": earlier.row})
        elif seller := Seller.objects.filter(merchant=self.merchant, reference=reference).first():
            step = self._existing(row, seller, said)
        else:
            step = self.new[reference] = self._new(row, reference, said)
            self._refuse_a_twin(row, step.seller, opening)
        if opening:
            step.amount, step.currency = opening
            self._check_opening(row, step)
        return step

    def _new(self, row: Row, reference: str, said: Mapping[str, str]) -> Step:
        for column in ("name", "provider"):
            if not said[column]:
                raise row.missing(column)
        provider = self.providers[said["provider"]]
        typed = row.destination(provider)
        seller = Seller(
            id=id_of_seller(self.merchant, reference),
            merchant=self.merchant,
            reference=reference,
            name=said["name"],
            provider=said["provider"],
            destination=provider.clean_destination(typed),
            payouts=said["payouts"] or Seller.Payouts.MANUAL,
        )
        return Step(row.number, seller, creates=typed)

    def _existing(self, row: Row, seller: Seller, said: Mapping[str, str]) -> Step:
        if column := self._difference(row, seller, said):
            cause = _(
                "The seller %(seller)s exists with another destination, which an import never "
                "changes. Correct the file, or change the destination on the seller's page."
            )
            raise row.fault(column, cause % {"seller": seller.reference})
        differs = any(said[name] not in ("", getattr(seller, name)) for name in ("name", "payouts"))
        return Step(row.number, seller, differs=differs)

    def _difference(self, row: Row, seller: Seller, said: Mapping[str, str], *also: str) -> str:
        """The first column that contradicts the seller. One that is left empty says nothing."""
        for column in ("provider", *also):
            if said[column] not in ("", getattr(seller, column)):
                return column
        if row.typed_destination() in ({}, seller.destination):
            return ""
        if (provider := self.providers.get(seller.provider)) is None:
            return "provider"
        typed = row.destination(provider)
        clean = provider.clean_destination(typed)
        if seller.destination in (clean, *provider.former_spellings(typed)):
            return ""
        names = [*clean, *seller.destination]
        return DESTINATION + next(n for n in names if clean.get(n) != seller.destination.get(n))

    def _refuse_a_twin(self, row: Row, seller: Seller, opening: tuple[int, str] | None) -> None:
        """Saved again, the reference 007 becomes 7, and its balance would be booked twice."""
        key = references.digest(seller.provider, seller.destination)
        for other in self._by_destination.get(key, ()):
            is_same_money = opening and _booked(other, opening[1]) == opening[0]
            if is_same_money or folded(other.name) == folded(seller.name):
                cause = _(
                    "This looks like the existing seller “%(seller)s”: it has the same "
                    "destination, and the same name or opening balance. Use that reference."
                )
                raise row.fault("reference", cause % {"seller": other.reference})

    @cached_property
    def _by_destination(self) -> dict[str, list[Seller]]:
        """No index finds a destination, so the sellers are read once and not for each row."""
        sellers: dict[str, list[Seller]] = {}
        for seller in Seller.objects.filter(merchant=self.merchant):
            key = references.digest(seller.provider, seller.destination)
            sellers.setdefault(key, []).append(seller)
        return sellers

    def _check_opening(self, row: Row, step: Step) -> None:
        seller, currency = step.seller, step.currency
        first = self.openings.setdefault(_opening_reference(seller, currency), row.number)
        if first != row.number:
            cause = _("Row %(row)s already gives this seller's opening balance in %(currency)s.")
            raise row.fault("opening_balance", cause % {"row": first, "currency": currency})
        is_new = seller.reference in self.new
        booked = None if is_new else _booked(seller, currency)
        if booked not in (None, step.amount):
            cause = _(
                "This seller's opening balance was imported as %(amount)s. "
                "To correct it, adjust the balance on the seller's page."
            )
            raise row.fault("opening_balance", cause % {"amount": money(booked or 0, currency)})
        step.is_booked = booked is not None
        if not step.to_book:
            return
        balance = None if is_new else seller.balances.filter(currency=currency).first()
        try:
            check_payout_currency(seller, currency)
        except Refusal as refusal:
            if balance is None:
                raise row.fault("currency", words(refusal.detail)) from None
            return
        if seller.payouts == Seller.Payouts.AUTOMATIC:
            # It first repays any debt, and takes along shares that were too small to send.
            waiting, available = (balance.automatic, balance.available) if balance else (0, 0)
            due = step.amount + min(waiting, available)
            if step.amount > 0 and due >= rules_of(seller.provider).payouts[currency].minimum:
                step.paid_at_once = due


def _booked(seller: Seller, currency: str) -> int | None:
    same = Adjustment.objects.filter(
        merchant=seller.merchant_id, reference=_opening_reference(seller, currency)
    )
    return same.values_list("amount", flat=True).first()
