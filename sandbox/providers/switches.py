"""Lasting changes to how a provider behaves. docs/sandbox.md explains each."""

from dataclasses import dataclass
from typing import Literal

Fate = Literal["succeed", "pending", "fail"]


@dataclass(frozen=True)
class Switches:
    refunds: Fate = "succeed"
    payouts: Fate = "succeed"
    settle_seconds: float = 0.3
    list_lag_seconds: float = 0
    stale_refund_lists: bool = False
    page_size: int | None = None
    fee_bps: int = 0
    dispute_fee: int = 0
    dispute_fee_returned: bool = False
    opening_float: int | None = None
    settlement_currency: str | None = None
    balance_unauthorized: bool = False
    local_currency_only: bool = False
    pays_repeated_reference: bool = False
    ignores_keys: bool = False
    other_unit: Literal["everywhere", "payouts"] | None = None
    empty_lists: bool = False
    refund_cap: bool = True
    customer_pays_fee: bool = False
    transfer_otp: bool = False
    one_refund_at_a_time: bool = True
    refund_list_unauthorized: bool = False
    dispute_list_unauthorized: bool = False
    lost_dispute_as_refund: Literal["named", "unnamed"] | None = None
    lists_by_reference: bool = False
    second_payment: bool = False
    refund_webhooks: bool = True
    legacy_webhooks: bool = False
    bearer_webhooks: bool = False
    nested_errors: bool = False
    wallet_prefix: str | None = None
