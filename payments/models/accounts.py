from django.db import models


class AccountKey(models.Model):
    """Which key is known to open the provider's account that holds our records under this name."""

    account = models.TextField(primary_key=True)
    fingerprint = models.TextField(default="")
    # A key that was found to open another account, and when.
    foreign_fingerprint = models.TextField(default="")
    checked_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
