"""Three closed months, judged by the fakes' own balances and by hledger."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.payments.books.closing.steps import by_hledger, column, rows_of

pytestmark = pytest.mark.slow
MONTHS = ["2030-01", "2030-02", "2030-03"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The simulation needs a process of its own, whose clock it takes over."""
    folder = tmp_path_factory.mktemp("months")
    command = [sys.executable, "-m", "tests.simulation.months", folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def results(folder):
    results = json.loads((folder / "results.json").read_text())
    assert results["errors"] == []
    return results


def file(folder, month, kind, when="closed"):
    return (folder / f"{month} {kind} {when}.csv").read_bytes()


@pytest.mark.parametrize("month", MONTHS)
def test_each_closing_balance_is_the_fakes_own_at_midnight(folder, results, month):
    closing = column(file(folder, month, "trial-balance"), "closing")
    ours = {name: closing["XOF", number] for name, number in results["accounts"].items()}
    assert ours == results["balances"][month]
    assert closing["XOF", "5851"] == 11_000


@pytest.mark.parametrize("month", MONTHS)
def test_hledger_gives_the_same_trial_balance(folder, month, tmp_path):
    journals = [file(folder, each, "journal") for each in MONTHS if each <= month]
    ours, period = file(folder, month, "trial-balance"), ("-p", month, "not:unbalanced")
    assert by_hledger(tmp_path, journals, "-e", f"{month}-01") == column(ours, "opening")
    assert by_hledger(tmp_path, journals, *period, "amt:>0") == column(ours, "debit")
    assert by_hledger(tmp_path, journals, *period, "amt:<0") == column(ours, "credit", -1)
    assert by_hledger(tmp_path, journals) == column(ours, "closing")


@pytest.mark.parametrize("month", MONTHS)
def test_each_month_had_all_of_it_and_has_not_changed_since(folder, month):
    rows = rows_of(file(folder, month, "journal"))
    for provider in ("stripe", "paystack", "flutterwave", "wave"):
        labels = " ".join(row["label"] for row in rows if row["provider"] == provider)
        wanted = ["Refund", "Payout (reversed)", f"Provider fee {month} {provider} just before"]
        if provider == "wave":
            wanted += ["Withdrawal"]
        else:
            wanted += ["Settlement", "Refund (reversed)"]
        assert [each for each in wanted if each not in labels] == [], provider
        assert f"{month} {provider} just after" not in labels
    for kind in ("journal", "trial-balance"):
        assert file(folder, month, kind, "again") == file(folder, month, kind)


def test_a_dispute_is_in_the_month_in_which_its_money_moved(folder):
    def disputes(month):
        rows = rows_of(file(folder, month, "journal"))
        return {row["label"] for row in rows if row["kind"] == "dispute" and "-01 " in row["order"]}

    holders = ("stripe", "flutterwave")
    assert disputes("2030-01") == {f"Dispute 2030-01 {name} disputed" for name in holders}
    assert disputes("2030-02") == {
        "Dispute 2030-01 paystack disputed",
        *(f"Dispute (reversed) 2030-01 {name} disputed" for name in holders),
    }
