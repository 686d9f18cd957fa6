"""Whether a key opens the same account at its provider as the one that our records came from.

With another account's key, every look-up would answer "not found". A refund or a payout that was
sent could then be given up or sent again, and a paid order could expire.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from payments.models import AccountKey, Case, Operation, Payment, Payout
from payments.providers.interface import LookUpNotAllowed, Provider, Unavailable
from payments.providers.requests import SendPayout
from payments.sentences import Said, Sentence, account
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.states import OperationStatus

# Of payments, and of payouts. One object that the provider has lost must not condemn a key.
_WITNESSES = 3

_FOREIGN = Sentence(
    "account.foreign_key",
    "The key of %(provider)s belongs to another account than the one that holds our payments "
    "there, so nothing is read or sent with it. Put back a key of the earlier account, and add "
    "the new account under a name of its own in PAYONCE_ACCOUNTS.",
)
_UNPROVEN = Sentence(
    "account.unproven_key",
    "The key has changed since it was sent, and may be another account's. "
    "Look in the dashboard of the account that the earlier key opened.",
)
_OWN_AGAIN = Sentence("account.own_key", "The key now opens the account that holds our payments.")


def confirm_key(provider: Provider) -> None:
    """Accept a key that is new under this name, or raise `Unavailable`. It calls the provider."""
    fingerprint, now = provider.account.fingerprint, clock.now()
    known = AccountKey.objects.get_or_create(account=provider.name)[0]
    is_recent = known.checked_at and now - known.checked_at < clock.leases(1)
    if known.foreign_fingerprint == fingerprint and is_recent:
        raise Unavailable(_foreign(provider))
    rows, subject_id = AccountKey.objects.filter(account=provider.name), f"{provider.name}:key"
    is_ours = _shows_our_records(provider)
    if is_ours is None and known.fingerprint not in ("", fingerprint):
        _forbid_resends(provider)
    if is_ours is not False:
        rows.update(fingerprint=fingerprint, foreign_fingerprint="")
        close_cases(subject_id, Case.Kind.ATTENTION, resolution=_OWN_AGAIN())
        return
    # With no key on record, the earlier one is checked when it comes back, which ends the case.
    rows.update(fingerprint="", foreign_fingerprint=fingerprint, checked_at=now)
    if not Case.objects.filter(subject_id=subject_id, closed_at=None).exists():
        hour = f"{fingerprint[:8]}:{now:%Y-%m-%dT%H}"
        open_case(Case.Kind.ATTENTION, subject_id, _foreign(provider), order_id=None, occasion=hour)
    raise Unavailable(_foreign(provider))


def _foreign(provider: Provider) -> Said:
    return _FOREIGN(provider=account(provider.name))


def _forbid_resends(provider: Provider) -> None:
    """Another account would take the resend of a payout for a new one, and pay it too."""
    unanswered = (OperationStatus.SENDING, OperationStatus.UNKNOWN)
    calls = Operation.objects.filter(provider=provider.name, kind=SendPayout.kind)
    calls.filter(status__in=unanswered).update(key_spent=True, last_error=_UNPROVEN())


def _shows_our_records(provider: Provider) -> bool | None:
    """None if there is nothing that it could be asked about."""
    denied = False
    for look_up in _witnesses(provider):
        with suppress(LookUpNotAllowed):
            if look_up():
                return True
            denied = True
    return False if denied else None


def _witnesses(provider: Provider) -> Iterator[Callable[[], object]]:
    here = {"provider": provider.name, "status": "succeeded"}
    payments = Payment.objects.filter(**here).exclude(provider_id="")
    for payment in payments.order_by("-created_at")[:_WITNESSES]:
        yield partial(provider.read_payment, payment.provider_id, payment.alias)
    payouts = Payout.objects.filter(provider=provider.name).exclude(provider_id="")
    for payout in payouts.order_by("-created_at")[:_WITNESSES]:
        yield partial(provider.read_payouts, payout.marker, payout.provider_id)
