"""All that the checker sees, and the ways in which one record leads to another."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sandbox.drill.history import Outage, Row, Story, page_of
from sandbox.drill.receiver import Delivery

_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")

T = TypeVar("T")
K = TypeVar("K")


def group(rows: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def marker_in(text: str | None) -> str:
    """A refund's or payout's id ends with the marker that it carries at the provider."""
    found = _UUID.search(text or "")
    return found[0].replace("-", "") if found else ""


def account_of(destination: Row) -> str:
    return str(
        destination.get("account") or destination.get("account_number") or destination.get("mobile")
    )


@dataclass(kw_only=True)
class Evidence:
    # The clients' history, and what the drill did to the stack.
    stories: list[Story]
    outages: list[Outage] = field(default_factory=list)
    aged: set[str] = field(default_factory=set)
    # The providers' books, and the refund and payout calls that they got.
    movements: list[Row]
    calls: list[Row]
    # The shop's receiver.
    deliveries: list[Delivery]
    # The API.
    orders: list[Row]
    refunds: list[Row]
    payouts: list[Row]
    sellers: list[Row]

    @cached_property
    def order(self) -> dict[str, Row]:
        return {order["id"]: order for order in self.orders}

    @cached_property
    def refunds_of(self) -> defaultdict[str, list[Row]]:
        """By the order's id."""
        return group(self.refunds, lambda refund: refund["order"])

    @cached_property
    def charges_of(self) -> defaultdict[str, list[Row]]:
        """By the order's id, going by the pages that its customer paid on."""
        return group(self._moved("charge"), self.order_id_of)

    @cached_property
    def repaid_on(self) -> defaultdict[str, list[Row]]:
        """Refunds in the books, by the order's id."""
        return group(self._moved("refund"), self.order_id_of)

    @cached_property
    def paid_to(self) -> defaultdict[str, list[Row]]:
        """Payouts in the books, by the seller's id."""
        ids = {(s["provider"], account_of(s["destination"])): s["id"] for s in self.sellers}
        return group(
            self._moved("payout"),
            lambda row: ids.get((row["provider"], account_of(row["destination"])), ""),
        )

    @cached_property
    def sales_of(self) -> defaultdict[str, list[Story]]:
        """By the seller's id, the orders in which it has a share."""
        stories = (story for story in self.stories if story.share)
        return group(stories, lambda story: story.share.seller if story.share else "")

    @cached_property
    def events_of(self) -> defaultdict[str, list[Delivery]]:
        """By the id of the order, refund or payout."""
        return group(self.deliveries, lambda delivery: delivery.event["data"]["id"])

    @cached_property
    def movements_of(self) -> dict[str, list[Row]]:
        """By a refund's or payout's id, what the books hold for it."""
        marked = group(
            (row for row in self.movements if row["kind"] != "charge"),
            lambda row: marker_in(row["marker"]),
        )
        found = {t["id"]: marked[marker_in(t["id"])] for t in (*self.refunds, *self.payouts)}
        # Wave's refunds carry no marker. A success has the first claim to one.
        for order_id, refunds in self.refunds_of.items():
            rows = [row for row in self.repaid_on[order_id] if row["provider"] == "wave"]
            ours = [refund for refund in refunds if refund["provider"] == "wave"]
            ours.sort(key=lambda row: ("succeeded", "pending", "failed").index(row["status"]))
            found |= {refund["id"]: [row] for refund, row in zip(ours, rows, strict=False)}
        return found

    def calls_of(self, transfer: Row) -> list[Row]:
        return self._calls[marker_in(transfer["id"])]

    def order_id_of(self, movement: Row) -> str:
        """Of a charge or a refund."""
        return self._pages.get(page_of(movement["url"]), "")

    def story_of(self, *ids: str | None) -> Story | None:
        """From the id of an order, or of a refund or payout that its shop asked for."""
        return next((self._stories[name] for name in ids if name in self._stories), None)

    def _moved(self, kind: str) -> list[Row]:
        return [row for row in self.movements if row["kind"] == kind]

    @cached_property
    def _pages(self) -> dict[str, str]:
        return {page: story.order_id for story in self.stories for page in story.pages}

    @cached_property
    def _calls(self) -> defaultdict[str, list[Row]]:
        return group(self.calls, lambda call: marker_in(call["key"] or json.dumps(call["body"])))

    @cached_property
    def _stories(self) -> dict[str | None, Story]:
        stories: dict[str | None, Story] = {s.order_id: s for s in self.stories if s.order_id}
        for transfer in (*self.refunds, *self.payouts):
            sales = self.sales_of.get(transfer.get("seller", ""), [])
            if story := stories.get(transfer["order"]) or (sales[0] if len(sales) == 1 else None):
                stories[transfer["id"]] = story
        return stories
