"""What we send with a payment or a payout so that, once found, it names its order or seller."""

import re

from payments.providers.requests import SendPayout

ORDER_FIELD = "payonce_order"
# Short, because a payout's text is shown to its recipient, and may have only 40 characters.
_TAG_DIGITS = 12


def order_named_in(text: str) -> str:
    match = re.search(r"\bord_[0-9a-f]{32}\b", text)
    return match[0] if match else ""


def seller_tag(seller_id: str) -> str:
    return f"PayOnce {seller_id.removeprefix('sel_')[:_TAG_DIGITS]}"


def payout_text(request: SendPayout, longest: int) -> str:
    """The tag comes first, where no cut takes it and no description can pass for it."""
    text = f"{request.seller_tag} {request.description}"
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return clipped(" ".join(printable.split()), longest).rstrip()


def clipped(text: str, longest: int) -> str:
    """Counted in UTF-16, as some providers do, where an emoji is two characters."""
    return text.encode("utf-16-le", "replace")[: 2 * longest].decode("utf-16-le", "ignore")


def seller_named_in(text: str) -> str:
    """The start of the seller's id, or ""."""
    match = re.search(rf"\bPayOnce ([0-9a-f]{{{_TAG_DIGITS}}})\b", text, re.IGNORECASE)
    return f"sel_{match[1].lower()}" if match else ""


def payment_tag(payment_id: str) -> str:
    """For a payout that repays a customer. It has the form of a seller's, which adapters read."""
    return seller_tag(payment_id.removeprefix("pay_"))


def payment_prefix_for(seller_prefix: str) -> str:
    """The start of the payment's id, if the tag that an adapter has read was a payment's."""
    return f"pay_{seller_prefix.removeprefix('sel_')}"
