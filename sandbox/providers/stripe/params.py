"""Stripe's form encoding, its units, and its complaints about parameters."""

import re
from typing import Any
from urllib.parse import parse_qsl

from ..money import EXPONENTS, from_scaled, to_scaled
from ..wire import ErrorReply, Json, whole_number

# Where Stripe's decimals are not ISO's.
DECIMALS = {**EXPONENTS, "MGA": 0, "ISK": 2, "UGX": 2}
MINIMUMS = {"USD": 50, "EUR": 50, "GBP": 30, "JPY": 50}
MAXIMUM = 99_999_999
# Every parameter that an endpoint takes, beside `expand`.
KNOWN = {
    "session": "adaptive_pricing after_expiration allow_promotion_codes "
    "allowed_payment_method_types automatic_tax billing_address_collection cancel_url "
    "client_reference_id currency custom_text customer customer_creation customer_email "
    "excluded_payment_method_types expires_at line_items locale metadata mode "
    "payment_intent_data payment_method_configuration payment_method_options "
    "phone_number_collection return_url submit_type success_url ui_mode",
    "intent": "allowed_payment_method_types amount automatic_payment_methods capture_method "
    "currency customer description excluded_payment_method_types metadata "
    "payment_method_configuration payment_method_options receipt_email setup_future_usage "
    "shipping statement_descriptor statement_descriptor_suffix transfer_group",
    "capture": "amount_to_capture final_capture metadata statement_descriptor",
    "cancel": "cancellation_reason",
    "refund": "amount charge currency instructions_email metadata payment_intent reason",
    "transfer": "amount currency description destination metadata source_transaction "
    "source_type transfer_group",
    "list": "created ending_before limit starting_after",
}


def decode(form: str) -> Json:
    """`a[0][b]=1` becomes {"a": [{"b": "1"}]}."""
    root: Json = {}
    for name, value in parse_qsl(form, keep_blank_values=True):
        head, *keys = [name.partition("[")[0], *re.findall(r"\[([^\]]*)\]", name)]
        node, last = root, head
        for key in keys:
            if not isinstance(node.get(last), dict):
                node[last] = {}
            node = node[last]
            last = key or str(len(node))
        node[last] = value
    return {name: _with_lists(name, value) for name, value in root.items()}


def _with_lists(name: str, node: Any) -> Any:
    if not isinstance(node, dict) or name == "metadata":
        return node
    items = {key: _with_lists(key, value) for key, value in node.items()}
    return list(items.values()) if all(key.isdigit() for key in items) else items


def error(message: str, code: str | None = None, type: str = "invalid_request_error") -> Json:
    return {"error": {"type": type, "message": message, **({"code": code} if code else {})}}


def invalid(param: str, message: str, code: str | None = None) -> ErrorReply:
    """Found before execution began, so the idempotency key does not keep it."""
    return ErrorReply(400, {"error": {**error(message, code)["error"], "param": param}})


def refused(message: str, code: str | None = None, status: int = 400) -> ErrorReply:
    return ErrorReply(status, error(message, code), remembered=True)


def only(params: Json, endpoint: str, *more: str) -> None:
    for name in params.keys() - {*KNOWN[endpoint].split(), "expand", *more}:
        raise invalid(name, f"Received unknown parameter: {name}", "parameter_unknown")


def required(params: Any, name: str) -> Any:
    if not isinstance(params, dict) or not params.get(name):
        raise invalid(name, f"Missing required param: {name}.", "parameter_missing")
    return params[name]


def integer(params: Json, name: str) -> int:
    value = whole_number(required(params, name))
    if not value:
        message = f"Invalid positive integer: {params[name]}"
        raise invalid(name, message, "parameter_invalid_integer")
    return value


def choice(params: Json, name: str, *options: str) -> str | None:
    value: str | None = params.get(name)
    if value is not None and value not in options:
        raise invalid(name, f"Invalid {name}: must be one of {', '.join(options)}")
    return value


def currency_of(params: Json) -> str:
    currency = str(required(params, "currency")).upper()
    if currency not in DECIMALS:
        raise invalid("currency", f"Invalid currency: {currency.lower()}.")
    return currency


def amount_of(params: Json, name: str, currency: str) -> int:
    """The parameter in ISO minor units."""
    sent = integer(params, name)
    amount = from_scaled(sent, currency, DECIMALS[currency])
    if on_wire(amount, currency) != sent or (DECIMALS[currency] == 3 and sent % 10):
        raise invalid(name, f"{sent} is not a valid amount in {currency.lower()}.")
    return amount


def check_limits(amount: int, currency: str) -> None:
    if amount < MINIMUMS.get(currency, 1):
        raise invalid("amount", "Amount is below the minimum charge.", "amount_too_small")
    if on_wire(amount, currency) > MAXIMUM:
        raise invalid("amount", "Amount must have at most eight digits.", "amount_too_large")


def on_wire(amount: int, currency: str) -> int:
    return to_scaled(amount, currency, DECIMALS[currency])


def metadata_of(params: Json) -> Json:
    metadata = params.get("metadata") or {}
    if (
        not isinstance(metadata, dict)
        or len(metadata) > 50
        or any(len(k) > 40 or not isinstance(v, str) or len(v) > 500 for k, v in metadata.items())
    ):
        raise invalid("metadata", "Metadata takes 50 keys of 40 characters, with values of 500.")
    return {key: value for key, value in metadata.items() if value}
