"""Telling whoever asks for a refund or a payout whether it will leave."""

from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext

from backoffice.base.actions import Action
from backoffice.base.wording import words
from payments.models import Payout, Refund
from payments.services.actions.outlook import obstacle_to
from payments.services.base.installation import is_paused
from payments.services.base.signs import is_recovering


def holds(*, refunds_at: str = "") -> list[str]:
    """Beforehand: what holds every payout or, given a provider, every refund there."""
    lines = []
    if is_recovering(refunds_at=refunds_at):
        lines.append(gettext("A recovery is under way, so nothing is sent until it ends."))
    if is_paused():
        lines.append(gettext("Outgoing money is paused, so nothing is sent until it is resumed."))
    return lines


def accepted(action: Action[Any], transfer: Refund | Payout, under_way: str) -> str | HttpResponse:
    """Afterwards: `under_way`, but only if nothing holds this one."""
    obstacle = obstacle_to(transfer)
    return action.warn(words(obstacle)) if obstacle else under_way
