"""The package in `tiny/` meets PayOnce only through its entry points."""

import html
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import uuid

import httpx
import pytest

from sandbox.launcher.stack import CODE
from sandbox.providers.client import Sandbox
from tests.contracts.packages import TINY, unpacked
from tests.sandbox.launcher.up import described, payonce, up
from tests.support.shop import expect
from tests.support.stack import QUICK, data_folder
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return unpacked(TINY, tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def run_suite(tmp_path_factory):
    """As its author would: in their own repository, against PayOnce's wheel, with no settings."""
    wheel = unpacked(CODE, tmp_path_factory.mktemp("wheel"))
    repository = shutil.copytree(TINY, tmp_path_factory.mktemp("author") / "tiny")

    def run_suite(package, *options):
        path = os.pathsep.join([str(wheel), str(package), sysconfig.get_path("purelib")])
        env = {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        # -S leaves out this checkout, which an editable install would put on the path.
        command = [sys.executable, "-S", "-P", "-m", "pytest", "-q", "--strict-markers", "-Werror"]
        command += [f"--basetemp={repository.parent / 'temp'}", *options]
        return subprocess.run(
            command, cwd=repository, env=env, capture_output=True, text=True, timeout=300
        )

    return run_suite


def test_it_passes_the_suite_in_the_wheel(run_suite, tiny):
    result = run_suite(tiny, "-k", "not outlasts_its_time")
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 100


def test_the_suite_fails_a_wrong_unit_and_a_resend_that_pays_twice(run_suite, tiny, tmp_path):
    adapter = shutil.copytree(tiny, tmp_path / "broken") / "payonce_tiny/adapter.py"
    source = adapter.read_text().replace("import LATE_PAYMENT,", "import Resend, LATE_PAYMENT,")
    source = source.replace('title="Tiny",', 'title="Tiny", resend_payout=Resend(),')
    adapter.write_text(source.replace('"amount": request.amount', '"amount": request.amount * 100'))
    chosen = "tiny and (exact_amount or (allowed_resend and payout and drop and after))"
    result = run_suite(tmp_path / "broken", "-k", chosen, "--tb=short")
    assert ("2 failed" in result.stdout, "passed" in result.stdout) == (True, False), result.stdout
    assert "assert 2 == 1" in result.stdout
    assert "2500000" in result.stdout


def test_up_refuses_its_live_key(tiny, tmp_path):
    variables = {"PYTHONPATH": f"{CODE}{os.pathsep}{tiny}", "TINY_SECRET_KEY": "live_1"}
    result = payonce("up", "--data-dir", tmp_path / "data", **variables)
    assert (result.returncode, "TINY_SECRET_KEY is a live key" in result.stderr) == (1, True)


@pytest.fixture(scope="module")
def service(tiny, tmp_path_factory):
    """`payonce up` with the package on its path, and a second account of it named in .env."""
    cwd = tmp_path_factory.mktemp("shop")
    (cwd / ".env").write_text("PAYONCE_ACCOUNTS=tiny_ci\nTINY_CI_COUNTRIES=CI\nWAVE_COUNTRIES=CI\n")
    path = f"{CODE}{os.pathsep}{tiny}"
    with data_folder() as folder, up(folder, cwd=cwd, PYTHONPATH=path, **QUICK):
        sandbox = described(folder)
        key = {"Authorization": f"Bearer {sandbox['api_key']}"}
        with (
            httpx.Client(base_url=sandbox["url"], headers=key, timeout=60) as http,
            Sandbox(sandbox["providers_url"]) as fakes,
        ):
            yield Service(
                sandbox, http, fakes, {"PAYONCE_DATA_DIR": str(folder), "PYTHONPATH": path}
            )


class Service:
    def __init__(self, sandbox, http, fakes, variables):
        self.sandbox, self.http, self.fakes, self.variables = sandbox, http, fakes, variables

    def post(self, path, status, **body):
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        return expect(self.http.post(f"/api/{path}", json=body, headers=headers), status)

    def wait_for(self, status, path, thing):
        wait_until(lambda: self.http.get(f"/api/{path}/{thing['id']}").json()["status"] == status)

    def seller(self, provider, status=201):
        terms = {"reference": str(uuid.uuid4()), "name": "Aya", "destination": {"purse": "p 0001"}}
        return self.post("sellers", status, provider=provider, **terms)

    def paid_order(self, provider, amount, **terms):
        terms |= {"reference": str(uuid.uuid4()), "amount": amount, "currency": "XOF"}
        order = self.post("orders", 201, **terms)
        attempt = self.post("checkout", 200, order=order["id"], provider=provider)["attempt"]
        self.fakes.pay(attempt["url"])
        self.wait_for("paid", "orders", order)
        return order


@pytest.mark.parametrize("account", ["tiny", "tiny_ci"])
def test_the_service_takes_a_payment_refunds_it_and_pays_a_seller(service, account):
    seller = service.seller(account)
    order = service.paid_order(account, 10_000, splits=[{"seller": seller["id"], "amount": 6000}])
    terms = {"order": order["id"], "amount": 1000, "splits": []}
    refund = service.post("refunds", 202, reference=account, **terms)
    service.wait_for("succeeded", "refunds", refund)
    terms = {"seller": seller["id"], "amount": 2000, "currency": "XOF"}
    payout = service.post("payouts", 202, reference=account, **terms)
    service.wait_for("succeeded", "payouts", payout)

    moved = service.fakes.movements(account)
    assert [(row["kind"], row["amount"]) for row in moved] == [
        ("charge", 10_000),
        ("refund", 1000),
        ("payout", 2000),
    ]
    assert moved[-1]["destination"] == {"purse": "P0001"}
    assert [row["state"] for row in service.fakes.deliveries(account)] == ["delivered"]


def test_a_provider_without_payouts_takes_payments_and_no_seller(service):
    service.paid_order("till", 5000)
    assert "Till pays no sellers" in str(service.seller("till", 400))


def test_the_demo_is_whole_though_its_seller_is_outside_the_accounts_countries(service):
    assert [row["kind"] for row in service.fakes.movements("wave")] == ["charge"]
    assert [row["kind"] for row in service.fakes.movements("stripe")] == ["charge", "refund"]


def test_the_back_office_shows_its_labels_in_both_languages(service):
    page = f"/admin/payments/seller/{service.seller('tiny')['id']}/change/"
    form = {name: service.sandbox[f"admin_{name}"] for name in ("username", "password")}
    with httpx.Client(base_url=service.sandbox["url"]) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        browser.post("/admin/login/", data=form | {"csrfmiddlewaretoken": token})
        for language, label in [("en", "Purse code"), ("fr", "Code de la bourse")]:
            shown = html.unescape(browser.get(page, headers={"Accept-Language": language}).text)
            assert re.search(rf"{label}\W+P0001", shown)


@pytest.mark.parametrize(("account", "payout"), [("tiny_ci", "holds"), ("till", "not testable")])
def test_check_provider_needs_only_its_rules(service, account, payout):
    result = payonce("check_provider", account, **service.variables)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search("holds +A small refund is accepted", result.stdout)
    assert re.search(f"{payout} +A small payout is accepted", result.stdout)
