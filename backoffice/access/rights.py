"""Who may take an action. `backoffice.access.roles` gives these to the roles."""

from enum import StrEnum

from django.http import HttpRequest


class Right(StrEnum):
    # Whatever moves no money and releases none: ask, retry a key, cancel, pause, close a case.
    OPERATE = "operate"
    # Whatever sends money, or releases money that was reserved.
    MOVE_MONEY = "move_money"
    # Credentials, and where money goes. No role has it: only a superuser does.
    ADMINISTER = "administer"


def has_right(request: HttpRequest, right: Right) -> bool:
    return request.user.has_perm(f"payments.{right}")
