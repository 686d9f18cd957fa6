from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from payments.models.base import (
    EXTERNAL,
    Record,
    Watched,
    due_index,
    provider_index,
    status_index,
    unique_at_provider,
)
from payments.models.merchants import Merchant
from payments.models.rows import rows_where
from payments.models.searching import text_index
from payments.states import LIVE, AttemptStatus, DisputeStatus, OrderStatus, PaymentStatus


class Order(Record):
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, db_index=False, verbose_name=_("merchant")
    )
    reference = models.TextField(_("reference"))
    request_digest = models.TextField(editable=False)
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    status = models.TextField(_("status"), choices=OrderStatus, default=OrderStatus.OPEN)
    amount_paid = models.BigIntegerField(_("paid"), default=0)
    amount_refunded = models.BigIntegerField(_("refunded"), default=0)
    amount_disputed = models.BigIntegerField(_("disputed"), default=0, db_default=0)
    capture = models.TextField(_("capture"), default="automatic")
    description = models.TextField(_("description"), default="")
    customer_email = models.TextField(_("email"), default="")
    customer_phone = models.TextField(_("phone"), default="")
    customer_name = models.TextField(_("name"), default="")
    country = models.TextField(default="", db_default="")
    # The only accounts at which it may be paid. Empty for all.
    providers = models.JSONField(default=list, db_default=[])
    return_url = models.TextField(default="")
    expires_at = models.DateTimeField(_("expires"), null=True)
    # When an order that could not be expired yet is tried again.
    expiry_due_at = models.DateTimeField(null=True, editable=False)
    metadata = models.JSONField(default=dict)
    commission_bps = models.IntegerField(default=0)
    hold = models.BooleanField(default=False)
    # Splits are written with their order or never, so False saves every later search for them.
    # Orders of version 0.1.0 all have True.
    may_have_splits = models.BooleanField(default=True, db_default=True, editable=False)

    # Whoever has read these rows leaves them here, so that nobody after them reads them again.
    # They stay true only under the order's lock, and `refresh_from_db` does not clear them.
    loaded_attempts: list["Attempt"]
    loaded_external: list["Payment"]
    may_have_payments = True

    class Meta:
        verbose_name = _("order")
        constraints = [
            models.UniqueConstraint(
                fields=["reference", "merchant"], name="one_order_per_reference"
            ),
            models.CheckConstraint(condition=Q(amount__gt=0), name="order_amount_positive"),
            models.CheckConstraint(
                condition=Q(amount_paid__range=(0, F("amount"))), name="paid_within_order_amount"
            ),
        ]
        indexes = [
            models.Index(fields=["merchant", "created_at"], name="orders_of_merchant"),
            models.Index(fields=["created_at"], name="orders_by_time"),
            status_index("orders_by_status", OrderStatus.PAID.value),
            models.Index(
                fields=["expires_at"],
                condition=Q(status=OrderStatus.OPEN, expires_at__isnull=False),
                name="orders_to_expire",
            ),
            # The back-office's search, by what a customer on the phone can tell.
            models.Index(
                Lower("customer_email"),
                condition=~Q(customer_email=""),
                name="orders_by_email",
            ),
            models.Index(
                fields=["customer_phone"], condition=~Q(customer_phone=""), name="orders_by_phone"
            ),
            text_index("orders_by_text", "reference", "customer_name"),
        ]

    def __str__(self) -> str:
        return self.reference

    def all_attempts(self) -> list["Attempt"]:
        """By number."""
        if hasattr(self, "loaded_attempts"):
            return self.loaded_attempts
        attempts = rows_where(Attempt, "order_id = %s ORDER BY number", self.id)
        for attempt in attempts:
            attempt.order = self
        return attempts

    def load_attempts(self) -> None:
        """For the holder of its lock, who must then change an attempt only through these rows."""
        self.loaded_attempts = self.all_attempts()

    @property
    def client_token(self) -> str:
        """Lets a browser read and pay this one order."""
        return f"ct_{self.id}_{self.merchant.derive('client token', self.id).hex}"

    @property
    def page_token(self) -> str:
        """Opens the payment page. Providers see it as the return address, so it is no API token."""
        return self.merchant.derive("page token", self.id).hex

    @property
    def pay_url(self) -> str:
        return f"{settings.PAYONCE_PUBLIC_URL}/pay/{self.id}/{self.page_token}"


class Attempt(Watched):
    """One link, or one PaymentIntent, offered to the customer. `provider_id` is the link's."""

    class Ending(models.TextChoices):
        REPLACED = "replaced"
        EXPIRED = "expired"
        LOST = "lost"
        REFUSED = "refused"

    order = models.ForeignKey(Order, models.PROTECT, related_name="attempts", db_index=False)
    number = models.IntegerField()
    marker = models.UUIDField(unique=True)
    flow = models.TextField()
    # The kind of method that the provider was asked to offer alone, or "" for all of them.
    method = models.TextField(default="", db_default="")
    status = models.TextField(choices=AttemptStatus, default=AttemptStatus.STARTING)
    url = models.TextField(default="")
    client_secret = models.TextField(default="")
    failure_code = models.TextField(default="")
    processing_since = models.DateTimeField(null=True)
    # The payment in progress needs nothing more from the customer, and cannot be stopped.
    clearing = models.BooleanField(default=False, db_default=False)
    # Set as soon as we decide to leave it: from then on its link is given to nobody, unless a
    # checkout reopens it.
    ending = models.TextField(choices=Ending, default="")
    # Counts the customer's choices. It is the number, until a link of the order is reopened and
    # takes a new turn. Null if the attempt is older than this column, or was found after a restore.
    turn = models.IntegerField(null=True)
    # When its link was last reopened, or given again though old. It is watched anew from then.
    reused_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("attempt")
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["order", "number"], name="attempts_numbered_once"),
            models.UniqueConstraint(
                fields=["order"], condition=Q(status__in=LIVE), name="one_live_attempt_per_order"
            ),
            unique_at_provider("one_attempt_per_link"),
        ]
        indexes = [
            due_index("attempts_due"),
            models.Index(fields=["created_at"], name="attempts_by_time"),
            provider_index("attempts_by_provider"),
        ]

    @property
    def place(self) -> int:
        """Among its order's attempts, the one that the customer chose last has the highest."""
        return self.turn or self.number

    @property
    def has_link(self) -> bool:
        """Whether we have learnt its link, which also ends the call that asked for it."""
        return bool(self.url or self.client_secret)

    @property
    def is_offered(self) -> bool:
        """Whether it is the way to pay its order."""
        return self.status in LIVE and not self.ending


class Payment(Watched):
    """One provider transaction that holds or took money, whether we wanted it or not.

    Or an external one: money that the business says it has received outside any provider.
    """

    class Role(models.TextChoices):
        KEPT = "kept", _("Kept")
        SURPLUS = "surplus", _("Surplus")
        MISMATCH = "mismatch", _("Wrong amount")
        UNMATCHED = "unmatched", _("Unmatched")

    class ExternalMethod(models.TextChoices):
        CASH = "cash", _("In cash")
        BANK_TRANSFER = "bank_transfer", _("By bank transfer")
        OTHER = "other", _("By other means")

    id_prefix = "pay"

    order = models.ForeignKey(Order, models.PROTECT, related_name="payments", null=True)
    alias = models.TextField(default="")
    marker = models.TextField(default="")
    # The kind of method that the provider says was used, if it says.
    method = models.TextField(default="", db_default="")
    role = models.TextField(_("role"), choices=Role)
    status = models.TextField(_("status"), choices=PaymentStatus)
    # What was taken; for an authorisation, what is held.
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    fee = models.BigIntegerField(_("fee"), default=0)
    fee_currency = models.TextField(default="")
    occurred_at = models.DateTimeField(null=True)
    # The provider marks it as refunded or disputed, and has listed nothing that explains the mark.
    unexplained = models.BooleanField(default=False, db_default=False)
    # Of an external one: the merchant's name for it, and the seller who holds the money.
    reference = models.TextField(_("reference"), default="", db_default="")
    request_digest = models.TextField(default="", db_default="", editable=False)
    collected_by = models.ForeignKey(
        "Seller",
        models.PROTECT,
        related_name="collected",
        null=True,
        db_index=False,
        verbose_name=_("collected by"),
    )

    class Meta:
        verbose_name = _("payment")
        constraints = [
            unique_at_provider("one_payment_per_transaction"),
            models.UniqueConstraint(
                fields=["order"], condition=Q(role="kept"), name="one_kept_payment_per_order"
            ),
            models.CheckConstraint(
                condition=Q(provider=EXTERNAL, role="kept", status="succeeded", due_at=None)
                | (~Q(provider=EXTERNAL) & Q(collected_by=None)),
                name="external_payment_pays_its_order",
            ),
        ]
        indexes = [
            due_index("payments_due"),
            models.Index(fields=["alias"], name="payments_by_alias"),
            models.Index(fields=["created_at"], name="payments_by_time"),
            provider_index("payments_by_provider"),
            status_index("payments_by_status", PaymentStatus.SUCCEEDED.value),
            models.Index(
                fields=["marker"], condition=Q(role="unmatched"), name="payments_unmatched"
            ),
            models.Index(
                fields=["order"], condition=Q(unexplained=True), name="payments_unexplained"
            ),
            models.Index(
                fields=["reference"], condition=Q(provider=EXTERNAL), name="payments_external"
            ),
        ]

    @property
    def is_external(self) -> bool:
        """If so, there is no provider to ask about it, and no rules to read."""
        return self.provider == EXTERNAL


class Dispute(Watched):
    id_prefix = "dsp"

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="disputes")
    status = models.TextField(_("status"), choices=DisputeStatus)
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    # Whether the amount counts as gone: it is open or lost, and neither an inquiry nor `repaid_by`.
    reserved = models.BooleanField(default=True, db_default=True)
    # Whether the provider has taken the amount, which is then in the ledger.
    withdrawn = models.BooleanField(default=False)
    # The refund that is this dispute's money, and is counted in its place.
    repaid_by = models.OneToOneField("Refund", models.PROTECT, related_name="dispute", null=True)
    reversals = models.IntegerField(default=0)

    class Meta:
        verbose_name = _("dispute")
        constraints = [unique_at_provider("one_dispute_per_provider_id")]
        indexes = [due_index("disputes_due")]
