"""Who may take an action. `backoffice.access.roles` gives these to the roles."""

from enum import StrEnum

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest


class Right(StrEnum):
    # Whatever moves no money and releases none: ask, retry a key, cancel, pause, close a case.
    OPERATE = "operate"
    # Whatever sends money, or releases money that was reserved.
    MOVE_MONEY = "move_money"
    # Credentials, and where money goes. No role has it: only a superuser does.
    ADMINISTER = "administer"


class MissingRight(PermissionDenied):
    """Lets the 403 page name the role."""

    def __init__(self, right: Right) -> None:
        super().__init__(right)
        self.right = right


def require_right(request: HttpRequest, right: Right) -> None:
    if not has_right(request, right):
        raise MissingRight(right)


def has_right(request: HttpRequest, right: Right) -> bool:
    return request.user.has_perm(f"payments.{right}")
