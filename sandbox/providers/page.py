"""The page on which a customer pays or declines."""

from html import escape
from urllib.parse import parse_qsl, quote

from .bank import IN_PROGRESS
from .money import EXPONENTS, to_major
from .provider import Provider
from .store import Record
from .wire import Call, Reply, whole_number

OUTCOMES = ("paid", "declined", *IN_PROGRESS)
NOTICES = {
    "succeeded": "Paid. You can close this page.",
    "authorized": "Authorised. You can close this page.",
    "declined": "The payment was declined.",
    "processing": "The payment is waiting for confirmation.",
}
STYLE = """
body { margin: 0; padding: 1rem; background: #f1f3f6; color: #16202c;
       font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 22rem; margin: 8vh auto; padding: 1.5rem; background: #fff;
       border-radius: .75rem; box-shadow: 0 2px 12px #0002; overflow-wrap: anywhere }
h1 { margin: .25rem 0; font-size: 2rem }
small { color: #505b69 }
[role=status] { padding: .75rem; background: #fff4d6; border-radius: .5rem }
button { width: 100%; min-height: 3rem; margin-top: .75rem; font: inherit; font-weight: 600;
         color: inherit; background: #fff; border: 1px solid #7c8796; border-radius: .5rem;
         cursor: pointer }
button[value=paid] { color: #fff; background: #14663f; border-color: #14663f }
"""
BUTTONS = """<form method="post">
<button name="outcome" value="paid">Pay</button>
<button name="outcome" value="declined">Decline</button>
</form>"""


def serve_page(provider: Provider, token: str, call: Call) -> Reply:
    link = provider.store.latest(token=token.partition("_secret_")[0], kind="link")
    if link is None or link.provider != provider.name:
        return _page(404, provider, None, "There is no such payment link.")
    if not provider.is_payable(link):
        notice = "This link is closed." if link.status == "closed" else "This link is already paid."
        return _page(409 if call.method == "POST" else 200, provider, link, notice)
    if call.method != "POST":
        return _page(200, provider, link, "")

    form = dict(parse_qsl(call.raw_body.decode(errors="replace")))
    amount, currency = whole_number(form.get("amount")), form.get("currency", "").upper()
    if form.get("outcome") not in OUTCOMES:
        return _page(400, provider, link, f"The outcome must be one of: {', '.join(OUTCOMES)}.")
    if ("amount" in form and not amount) or (currency and currency not in EXPONENTS):
        return _page(400, provider, link, "Give the amount in minor units, and a known currency.")
    charge = provider.pay(link, form["outcome"], amount, currency)
    url = provider.return_url(link, charge)
    if url and charge.status in ("succeeded", "authorized"):
        return Reply(303, headers={"Location": quote(url, safe=":/?#[]@!$&'()*+,;=%")})
    return _page(200, provider, link, NOTICES[charge.status])


def _page(status: int, provider: Provider, link: Record | None, notice: str) -> Reply:
    parts = [f"<small>{provider.title} sandbox: no real money moves</small>"]
    if link:
        price = to_major(link.amount * provider.unit("link"), link.currency)
        amount = f"{price:,}".replace(",", "\u00a0")
        parts.append(f"<h1>{amount} {escape(link.currency)}</h1>")
        parts.append(f"<p>{escape(str(link.data.get('title') or ''))}</p>")
    if notice:
        parts.append(f'<p role="status">{escape(notice)}</p>')
    if link and provider.is_payable(link):
        parts.append(BUTTONS)
    if link and (back := provider.way_back(link)):
        parts.append(f'<p><a href="{escape(back)}">Back to the shop</a></p>')
    document = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>Pay with {provider.title} (sandbox)</title>'
        f"<style>{STYLE}</style><main>{''.join(parts)}</main></html>"
    )
    headers = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
    return Reply(status, document.encode(errors="replace"), headers)
