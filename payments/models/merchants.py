from uuid import UUID, uuid4

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from idempotency.derivation import derive
from payments.models.base import Dated
from payments.models.searching import text_index

# `read` sees all but tokens and secrets. `books` records money that moved outside the providers.
SCOPES = ("payments", "refunds", "payouts", "read", "books")


class Merchant(Dated):
    """One storefront of the business, with its own API keys and data."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    # Secret, and never changed: every id, token and provider key of the merchant derives from it.
    namespace = models.UUIDField(default=uuid4, editable=False)

    class Meta:
        verbose_name = _("merchant")
        indexes = [text_index("merchants_by_text", "name")]

    def __str__(self) -> str:
        return self.name

    def derive(self, *facts: str | int) -> UUID:
        return derive(self.namespace, *facts)


class ApiKey(Dated):
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, related_name="api_keys", verbose_name=_("merchant")
    )
    digest = models.TextField(unique=True, editable=False)
    last_four = models.TextField(editable=False)
    scopes = models.JSONField(_("scopes"))
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("API key")

    def __str__(self) -> str:
        return f"…{self.last_four}"


class Installation(models.Model):
    """The one row of switches that every process obeys."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    paused_at = models.DateTimeField(null=True)
    # Whether this database holds real money. Set by the first call to a provider.
    live = models.BooleanField(null=True)
    # Which database this row was last seen in, when its server had started, and when that was.
    lineage = models.TextField(db_default="")
    server_started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]
