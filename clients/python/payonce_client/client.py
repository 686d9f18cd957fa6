"""Every call of the API."""

from collections.abc import Iterator
from typing import Literal, Self, Unpack, overload

import httpx

from payonce_client import inputs
from payonce_client.connection import Connection
from payonce_client.events import Event, read_event
from payonce_client.objects import (
    Adjustment,
    Checkout,
    Delivery,
    Endpoint,
    EndpointWithSecret,
    Order,
    Payout,
    Planned,
    Refund,
    Run,
    RunLine,
    RunPreview,
    RunSummary,
    Seller,
    Statement,
)


class Calls:
    def __init__(self, api: Connection) -> None:
        self._api = api


class Orders(Calls):
    def create(self, **fields: Unpack[inputs.OrderInput]) -> Order:
        """A known `reference` on the same terms gives the existing order, as it is now."""
        return self._api.post(Order.read, "orders", fields)

    def get(self, id: str) -> Order:
        return self._api.get(Order.read, "orders/{}", {}, id)

    def list(self, **query: Unpack[inputs.OrderQuery]) -> Iterator[Order]:
        return self._api.pages(Order.read, "orders", query)

    def capture(self, id: str, **fields: Unpack[inputs.CaptureInput]) -> Order:
        return self._api.post(Order.read, "orders/{}/capture", fields, id)

    def cancel(self, id: str, **fields: Unpack[inputs.Post]) -> Order:
        return self._api.post(Order.read, "orders/{}/cancel", fields, id)

    def release(self, id: str, **fields: Unpack[inputs.ReleaseInput]) -> Order:
        return self._api.post(Order.read, "orders/{}/release", fields, id)

    def record_payment(self, id: str, **fields: Unpack[inputs.ExternalPaymentInput]) -> Order:
        """Book a payment in cash, or otherwise outside any provider."""
        return self._api.post(Order.read, "orders/{}/payments", fields, id)


class Refunds(Calls):
    def create(self, **fields: Unpack[inputs.RefundInput]) -> Refund:
        """Without an `amount`, it returns all that is left. Its event is the final word."""
        return self._api.post(Refund.read, "refunds", fields)

    def get(self, id: str) -> Refund:
        return self._api.get(Refund.read, "refunds/{}", {}, id)

    def list(self, **query: Unpack[inputs.TransferQuery]) -> Iterator[Refund]:
        return self._api.pages(Refund.read, "refunds", query)

    def retry(self, id: str, **fields: Unpack[inputs.Post]) -> Refund:
        """The one successor of a failed refund."""
        return self._api.post(Refund.read, "refunds/{}/retry", fields, id)


class Sellers(Calls):
    def create(self, **fields: Unpack[inputs.SellerInput]) -> Seller:
        return self._api.post(Seller.read, "sellers", fields)

    def get(self, id: str) -> Seller:
        return self._api.get(Seller.read, "sellers/{}", {}, id)

    def list(self, **query: Unpack[inputs.ListQuery]) -> Iterator[Seller]:
        return self._api.pages(Seller.read, "sellers", query)

    def update(self, id: str, **fields: Unpack[inputs.SellerChangeInput]) -> Seller:
        return self._api.post(Seller.read, "sellers/{}", fields, id)

    def statement(self, id: str, **query: Unpack[inputs.StatementQuery]) -> Statement:
        """The whole period: it reads every page, so its `results` add up and `next` is None."""
        pages = list(self._api.raw_pages("sellers/{}/statement", query, id))
        lines = [line for page in pages for line in page["results"]]
        return Statement.read(pages[-1] | {"results": lines})


class Payouts(Calls):
    def create(self, **fields: Unpack[inputs.PayoutInput]) -> Payout:
        return self._api.post(Payout.read, "payouts", fields)

    def get(self, id: str) -> Payout:
        return self._api.get(Payout.read, "payouts/{}", {}, id)

    def list(self, **query: Unpack[inputs.PayoutQuery]) -> Iterator[Payout]:
        return self._api.pages(Payout.read, "payouts", query)

    def retry(self, id: str, **fields: Unpack[inputs.Post]) -> Payout:
        """The one successor of a failed payout."""
        return self._api.post(Payout.read, "payouts/{}/retry", fields, id)


class Adjustments(Calls):
    def create(self, **fields: Unpack[inputs.AdjustmentInput]) -> Adjustment:
        """Above zero the seller is owed more, and below zero less."""
        return self._api.post(Adjustment.read, "adjustments", fields)

    def get(self, id: str) -> Adjustment:
        return self._api.get(Adjustment.read, "adjustments/{}", {}, id)

    def list(self, **query: Unpack[inputs.AdjustmentQuery]) -> Iterator[Adjustment]:
        return self._api.pages(Adjustment.read, "adjustments", query)


class PayoutRuns(Calls):
    @overload
    def create(
        self, *, preview: Literal[True], **fields: Unpack[inputs.RunTerms]
    ) -> RunPreview: ...

    @overload
    def create(
        self, *, preview: Literal[False] = ..., **fields: Unpack[inputs.RunTerms]
    ) -> Run: ...

    @overload
    def create(self, **fields: Unpack[inputs.RunInput]) -> Run | RunPreview: ...

    def create(self, **fields: Unpack[inputs.RunInput]) -> Run | RunPreview:
        """With `preview=True` nothing starts, and the answer has what a run would pay."""
        if fields.get("preview"):
            return self._api.post(RunPreview.read, "payout-runs", fields)
        return self._api.post(Run.read, "payout-runs", fields)

    def get(self, id: str) -> Run:
        return self._api.get(Run.read, "payout-runs/{}", {}, id)

    def list(self, **query: Unpack[inputs.RunQuery]) -> Iterator[RunSummary]:
        return self._api.pages(RunSummary.read, "payout-runs", query)

    def preview(self, **query: Unpack[inputs.RunPreviewQuery]) -> Iterator[Planned]:
        """What a run would pay each seller now."""
        return self._api.pages(Planned.read, "payout-runs/preview", query)

    def sellers(self, id: str, **query: Unpack[inputs.RunLineQuery]) -> Iterator[RunLine]:
        return self._api.pages(RunLine.read, "payout-runs/{}/sellers", query, id)

    def retry(self, id: str, **fields: Unpack[inputs.Post]) -> Run:
        """Gives each payout that has failed so far its one successor."""
        return self._api.post(Run.read, "payout-runs/{}/retry", fields, id)


class Events(Calls):
    def list(self, **query: Unpack[inputs.EventQuery]) -> Iterator[Event]:
        """Oldest first. Store the id of the last one that you handled, and pass it as `after`."""
        return self._api.pages(read_event, "events", query)


class WebhookEndpoints(Calls):
    def create(self, **fields: Unpack[inputs.EndpointInput]) -> EndpointWithSecret:
        return self._api.post(EndpointWithSecret.read, "webhook-endpoints", fields)

    def get(self, id: str) -> Endpoint:
        return self._api.get(Endpoint.read, "webhook-endpoints/{}", {}, id)

    def list(self, **query: Unpack[inputs.CursorQuery]) -> Iterator[Endpoint]:
        return self._api.pages(Endpoint.read, "webhook-endpoints", query)

    def rotate(self, id: str, **fields: Unpack[inputs.Post]) -> EndpointWithSecret:
        return self._api.post(EndpointWithSecret.read, "webhook-endpoints/{}/rotate", fields, id)

    def disable(self, id: str, **fields: Unpack[inputs.Post]) -> Endpoint:
        return self._api.post(Endpoint.read, "webhook-endpoints/{}/disable", fields, id)

    def resend(self, id: str, **fields: Unpack[inputs.ResendInput]) -> Delivery:
        return self._api.post(Delivery.read, "webhook-endpoints/{}/resend", fields, id)

    def deliveries(self, id: str, **query: Unpack[inputs.DeliveryQuery]) -> Iterator[Delivery]:
        return self._api.pages(Delivery.read, "webhook-endpoints/{}/deliveries", query, id)


class PayOnce(Calls):
    """One merchant at one service. Make it once: threads can share it.

    A try is given up after `timeout_seconds` of silence, and a call after `max_wait_seconds`.
    """

    def __init__(
        self,
        url: str,
        api_key: str,
        *,
        timeout_seconds: float = 30,
        max_wait_seconds: float = 60,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        super().__init__(Connection(url, api_key, timeout_seconds, max_wait_seconds, transport))
        self.orders = Orders(self._api)
        self.refunds = Refunds(self._api)
        self.sellers = Sellers(self._api)
        self.payouts = Payouts(self._api)
        self.adjustments = Adjustments(self._api)
        self.payout_runs = PayoutRuns(self._api)
        self.events = Events(self._api)
        self.webhook_endpoints = WebhookEndpoints(self._api)

    def checkout(self, **fields: Unpack[inputs.CheckoutInput]) -> Checkout:
        """A way to pay the order at one provider. Asking again gives the same one."""
        return self._api.post(Checkout.read, "checkout", fields)

    def close(self) -> None:
        self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
