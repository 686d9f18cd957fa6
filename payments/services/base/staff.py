"""Which member of staff is behind a request."""

from django.contrib.auth.models import User


def staff_named(source: str) -> int | None:
    """The id of the account with this name, if there is one. Accounts are never renamed.

    An API key's name has spaces and an account's has none, so neither passes for the other.
    """
    return User.objects.filter(username=source).values_list("id", flat=True).first()
