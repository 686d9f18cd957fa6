import json
from datetime import UTC, datetime, timedelta

import pytest

from payments.models import Case
from tests.payments.books.reading import run, succeeds


@pytest.mark.parametrize("command", ["reconcile", "export_ledger"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--from", "03/04/2024"], "day or the month first"),
        (["--to", "3.4.24"], "day or the month first"),
        (["--from", "2024-02-30"], "not in the calendar"),
        (["--from", "2024-06"], "not a whole day"),
        (["--to", "2024-06-01T12:00"], "not a whole day"),
        (["--to", "0001-01-01"], "before 1970"),
        (["--from", "2024-06-02", "--to", "2024-06-01"], "is after --to"),
        (["--from", "9999-12-31"], "in the future"),
    ],
)
def test_a_doubtful_period_is_refused_with_the_cause(db, command, options, cause):
    status, output = run(command, *options)
    assert status != 0
    assert cause in output


@pytest.mark.parametrize("day", ["2024-06-01", " 2024-6-1 ", "2024/06/01"])
def test_a_day_with_the_year_first_is_read_as_typed(db, sandbox, day):
    output = succeeds("reconcile", "--from", day, "--to", day, "--provider", "Wave")
    assert "from 2024-06-01 00:00 to 2024-06-02 00:00 UTC" in output
    assert [call["query"]["date"] for call in sandbox.calls()] == ["2024-06-01"] * 3


def test_cases_are_listed_oldest_first_while_they_are_open(shop):
    assert (succeeds("cases"), succeeds("cases", "--json")) == ("No case is open.\n", "[]\n")
    order, now = shop.order(), datetime.now(UTC)
    Case.objects.create(kind="surplus", subject_id="new", detail="a\x1b[2J\nb")
    Case.objects.create(kind="surplus", subject_id="closed", closed_at=now)
    then = now - timedelta(days=1)
    old = Case.objects.create(
        kind="dispute", subject_id="old", detail="Litige", order_id=order["id"], created_at=then
    )

    first, second = json.loads(succeeds("cases", "--json"))
    assert first == {
        "id": old.id,
        "kind": "dispute",
        "subject": "old",
        "order": order["id"],
        "detail": "Litige",
        "created_at": then.isoformat(),
    }
    assert (second["subject"], second["order"]) == ("new", None)
    assert succeeds("cases").splitlines()[1::2] == ["    Litige", "    a [2J b"]
