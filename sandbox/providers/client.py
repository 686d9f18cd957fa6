"""A client for the fake providers' controls, which docs/sandbox.md describes."""

from collections.abc import Sequence
from typing import Any, Self

import httpx

Row = dict[str, Any]


class SandboxError(Exception):
    """The fake providers refused a control, or what was waited for never came."""


class Sandbox:
    """Wherever a method takes `provider`, that is one account's name, such as `wave_ci`."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(timeout=120, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    # Paying

    def pay(
        self,
        url: str,
        outcome: str = "paid",
        *,
        amount: int | None = None,
        currency: str | None = None,
    ) -> httpx.Response:
        """Press a button on a link's page. `url` may be a Stripe client secret or intent id."""
        if url.startswith("pi_"):
            url = f"{self.url}/pay/stripe/{url}"
        form = _given({"outcome": outcome, "amount": amount, "currency": currency})
        return self._http.post(url, data=form)

    # Looking

    def books(self) -> dict[str, list[Row]]:
        return self._get("books")

    def movements(
        self,
        provider: str | None = None,
        kind: str | None = None,
        status: str | None = None,
        marker: str | None = None,
        payment: str | None = None,
    ) -> list[Row]:
        return self._rows(
            "books",
            "movements",
            provider=provider,
            kind=kind,
            status=status,
            marker=marker,
            payment=payment,
        )

    def objects(
        self,
        provider: str | None = None,
        kind: str | None = None,
        status: str | None = None,
        marker: str | None = None,
    ) -> list[Row]:
        return self._rows(
            "objects", "objects", provider=provider, kind=kind, status=status, marker=marker
        )

    def links(self, provider: str | None = None) -> list[Row]:
        return self.objects(provider, "link")

    def calls(
        self,
        provider: str | None = None,
        operation: str | None = None,
        key: str | None = None,
        contains: str | None = None,
    ) -> list[Row]:
        return self._rows(
            "calls", "calls", provider=provider, operation=operation, key=key, contains=contains
        )

    def deliveries(
        self,
        provider: str | None = None,
        type: str | None = None,
        state: str | None = None,
        subject: str | None = None,
    ) -> list[Row]:
        return self._rows(
            "webhooks", "deliveries", provider=provider, type=type, state=state, subject=subject
        )

    def fired(self) -> dict[str, int]:
        return dict(self._get("faults")["fired"])

    # Faults

    def fault(
        self,
        kind: str,
        provider: str | None = None,
        operation: str | None = None,
        *,
        when: str = "before",
        times: int | None = 1,
        **options: Any,
    ) -> int:
        """Arm a fault and return its id.

        Options: contains, probability, seed, seconds, then, status, code, amount, currency.
        """
        fields = {"kind": kind, "provider": provider, "operation": operation, "when": when}
        return int(self._post("faults", **fields, times=times, **options)["id"])

    def held(self, timeout: float = 0) -> list[Row]:
        """If no call is held, it waits up to `timeout` seconds for one."""
        return self._rows("held", "held", count=1, timeout=timeout)

    def wait_held(self, count: int = 1, timeout: float = 30) -> list[Row]:
        held = self._rows("held", "held", count=count, timeout=timeout)
        if len(held) < count:
            raise SandboxError(f"{len(held)} calls were held after {timeout} s, not {count}.")
        return held

    def release(self, id: int | None = None, then: str | None = None) -> None:
        self._post("release", id=id, then=then)

    def heal(self, id: int | None = None) -> None:
        self._post("heal", id=id)

    def reset(self, wipe: bool = False) -> None:
        self._post("reset", wipe=wipe)

    def configure(self, provider: str | None = None, **switches: Any) -> None:
        self._post("switches", provider=provider, **switches)

    # Events at the provider

    def settle(self, id: str, status: str = "succeeded", shown_as: str | None = None) -> Row:
        return self._post("settle", id=str(id), status=status, shown_as=shown_as)

    def dashboard_refund(self, payment: str, amount: int | None = None) -> Row:
        return self._post("dashboard/refund", payment=str(payment), amount=amount)

    def dashboard_payout(self, provider: str, amount: int, currency: str) -> Row:
        return self._post("dashboard/payout", provider=provider, amount=amount, currency=currency)

    def stray_payment(self, provider: str, amount: int, currency: str) -> Row:
        return self._post("dashboard/payment", provider=provider, amount=amount, currency=currency)

    def dispute(self, payment: str, status: str = "open", amount: int | None = None) -> Row:
        """`status` is inquiry (Stripe only), open, won or lost."""
        return self._post("dispute", payment=str(payment), status=status, amount=amount)

    def reverse_unpaid(self, url: str) -> Row:
        return self._post("reverse-unpaid", url=url)

    def set_balance(self, provider: str, currency: str, amount: int | None) -> None:
        self._post("balance", provider=provider, currency=currency, amount=amount)

    def top_up(self, provider: str, currency: str, amount: int) -> None:
        self._post("top-up", provider=provider, currency=currency, amount=amount)

    def settlement(
        self,
        provider: str,
        currency: str,
        amount: int,
        status: str = "succeeded",
        destination: str = "bank",
    ) -> Row:
        """Send money to the merchant's bank. At Wave, that is a withdrawal in its portal."""
        terms = {"currency": currency, "amount": amount, "destination": destination}
        return self._post("settlement", provider=provider, status=status, **terms)

    def settlement_status(self, id: str, status: str) -> Row:
        return self._post("settlement/status", id=str(id), status=status)

    def make_available(self, provider: str) -> None:
        self._post("make-available", provider=provider)

    def advance(self, seconds: float) -> None:
        self._post("clock", seconds=seconds)

    def forget_keys(self) -> None:
        self._post("forget-keys")

    # Webhooks

    def webhooks(self, **settings: Any) -> None:
        """Settings: copies, delay_seconds, shuffle_seconds, loss, seed, hold, service_url."""
        self._post("webhooks", **settings)

    def release_webhooks(self, order: str | Sequence[int] = "sent") -> list[Row]:
        chosen = order if isinstance(order, str) else list(order)
        return list(self._post("webhooks/release", order=chosen)["deliveries"])

    def resend(self, id: int, new_event_id: bool = False) -> Row:
        return self._post("webhooks/resend", id=id, new_event_id=new_event_id)

    def _rows(self, path: str, name: str, **filters: Any) -> list[Row]:
        return list(self._get(path, **filters)[name])

    def _get(self, path: str, **filters: Any) -> Row:
        return _read(self._http.get(f"{self.url}/_sandbox/{path}", params=_given(filters)))

    def _post(self, path: str, **fields: Any) -> Row:
        return _read(self._http.post(f"{self.url}/_sandbox/{path}", json=fields))


def _given(fields: Row) -> Row:
    return {name: value for name, value in fields.items() if value is not None}


def _read(response: httpx.Response) -> Row:
    if response.status_code != 200:
        raise SandboxError(f"{response.status_code}: {response.text}")
    return dict(response.json())
