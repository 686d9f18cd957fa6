"""What the commands about staff accounts share."""

from django.contrib.auth.models import User
from django.core.management.base import CommandError


def account_named(username: str) -> User:
    if user := User.objects.filter(username=username.strip()).first():
        return user
    known = ", ".join(User.objects.order_by("username").values_list("username", flat=True))
    raise CommandError(f"There is no account named {username}. There are: {known or 'none'}.")
