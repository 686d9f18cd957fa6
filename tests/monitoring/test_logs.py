import io
import json
import logging

import pytest

from config.monitoring.logs import JsonFormatter
from payments.logs import logging_ids

HEX = "0123456789abcdef" * 2
ORDER = "ord_" + "f" * 32
logger = logging.getLogger("payments.example")


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO)
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.getLogger().removeHandler(handler)


def test_an_error_is_one_line_with_its_ids_and_traceback(lines):
    with logging_ids(order=ORDER, operation="op"):
        logger.error("two\nlines\u2028", exc_info=ValueError(f"ct_{ORDER}_{HEX}"))
    [line] = lines()
    assert (line["level"], line["order"], line["operation"]) == ("error", ORDER, "op")
    assert line["traceback"] == f"ValueError: ct_{ORDER}_[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        *(f"Not Found: /pay/{ORDER}/{HEX}/return", f"/pay/typo/{HEX}", f"//{ORDER}//{HEX}"),
        *(f"url=%2Fpay%2F{ORDER}%2F{HEX}", f"po_{HEX}{HEX}", f"pi_1_secret_{HEX}"),
        *(f"sk_live_{HEX}", f"whsec_+/{HEX}=", f"Bearer {HEX}", f"redis://:{HEX}@cache"),
        *(f"AUTH_{HEX}", f"flw-t1nf-{HEX}-m03k", f"pm_{HEX}", f"{{'token': '{HEX}'}}"),
    ],
)
def test_no_secret_reaches_a_line(lines, text):
    logger.warning("Failed: %s.", text)
    assert HEX not in lines()[0]["message"]
    assert "[redacted]" in lines()[0]["message"]


def test_configured_secrets_are_hidden_whatever_their_shape(lines, settings):
    logger.warning("%s and flutterwave_in_the_tests", settings.SECRET_KEY)
    assert lines()[0]["message"] == "[redacted] and [redacted]"


@pytest.mark.parametrize(
    ("given", "kept"), [("lb-12.a", True), ("<b> x", False), ("x" * 200, False)]
)
def test_a_safe_request_id_is_kept_and_djangos_own_lines_carry_it(lines, client, given, kept):
    response = client.get("/nowhere", headers={"X-Request-Id": given})
    assert (response["X-Request-Id"] == given) is kept
    assert lines()[-1]["request"] == response["X-Request-Id"]


def test_a_checkouts_lines_carry_its_ids_and_its_replay_has_the_same_headers(shop, lines):
    order = shop.order()
    first, replay = (shop.checkout(order, key="click-1") for _ in range(2))
    assert dict(replay.headers) == dict(first.headers) | {"Idempotent-Replayed": "true"}
    line = next(line for line in lines() if "operation" in line)
    assert (line["order"], line["key"], len(line["request"])) == (order["id"], "click-1", 16)
