import re
from base64 import b32decode
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from backoffice.models import Guess
from config import settings as production
from tests.backoffice.staff import PASSWORD, account, page_of, text_of
from tests.support.shop import at_once

CODE, ORDERS = "/admin/second-factor/", "/admin/payments/order/"


@pytest.fixture(autouse=True)
def awa(password_alone, settings, transactional_db):
    settings.PAYONCE_SECOND_FACTOR = production.PAYONCE_SECOND_FACTOR
    return account("administrator", "awa")


def sign_in(name="awa", password=PASSWORD):
    client = Client()
    form = {"username": name, "password": password}
    return client, client.post(f"/admin/login/?next={ORDERS}", form, follow=True)


def key_on(page):
    return b32decode(re.search(r'id="totp-key">(.*?)<', page.text)[1].replace(" ", ""))


def give(client, key, drift=0):
    code = f"{totp(key, drift=drift):06d}"
    return client.post(f"{CODE}?next={ORDERS}", {"code": f"{code[:3]} {code[3:]}"}, follow=True)


def enrol(name="awa"):
    client, page = sign_in(name)
    give(client, key_on(page))
    return client, key_on(page)


def is_in(client):
    return client.get(ORDERS).status_code == 200


def test_by_default_a_first_administrator_must_enrol_and_can():
    client, page = sign_in()
    assert ('src="data:image/svg+xml' in page.text, is_in(client)) == (True, False)
    assert "This code is wrong" in give(client, b"another key").text
    assert not TOTPDevice.objects.exists()
    assert give(client, key_on(page)).request["PATH_INFO"] == ORDERS


def test_later_sign_ins_need_a_fresh_code_and_never_show_the_key():
    _, key = enrol()
    client, page = sign_in()
    assert "totp-key" not in page.text
    assert client.post("/admin/payments/operation/pause/").url.startswith("/admin/login/")
    used = TOTPDevice.objects.get().last_t
    client.post(CODE, {"code": totp(key, step=10**12, drift=used)})
    assert not is_in(client)
    give(client, key, drift=1)
    assert is_in(client)


def test_an_enrolment_left_open_cannot_add_a_second_phone():
    early, page = sign_in()
    enrol()
    give(early, key_on(page))
    assert (is_in(early), TOTPDevice.objects.count()) == (False, 1)


def test_a_password_alone_leaves_a_short_session():
    client, page = sign_in()
    short = Session.objects.get().expire_date
    give(client, key_on(page))
    assert Session.objects.get().expire_date - short > timedelta(hours=11)


def test_wrong_passwords_lock_one_account_for_a_while_and_not_its_address():
    account("viewer")
    assert [sign_in(password="wrong")[1].status_code for _ in range(5)] == [200] * 4 + [429]
    assert "locked for 15 minutes" in text_of(sign_in()[1])
    assert is_in(enrol("viewer")[0])

    Guess.objects.update(expires_at=F("expires_at") - timedelta(minutes=15))
    assert is_in(enrol()[0])


def test_wrong_codes_lock_the_account_however_often_the_password_is_given():
    _, key = enrol()
    clients = [sign_in()[0] for _ in range(2)]
    for _ in range(2):
        give(sign_in()[0], b"wrong")
    at_once(
        *(lambda client=client: [give(client, b"wrong") for _ in range(4)] for client in clients)
    )
    assert TOTPDevice.objects.get().throttling_failure_count == 5
    assert give(clients[0], key, drift=1).status_code == 429
    assert not is_in(clients[0])


@pytest.mark.parametrize("by", ["command", "colleague"])
def test_a_lost_phone_is_reset_and_its_sessions_end(awa, by):
    lost, old_key = enrol()
    for _ in range(5):
        sign_in(password="wrong")
    if by == "command":
        call_command("reset_sign_in", "awa")
    else:
        account("administrator")
        colleague, _ = enrol("administrator")
        form = colleague.get(page_of("user", awa.pk, "reset_sign_in")).url
        colleague.post(form, {"reason": "Lost on the bus"})

    assert lost.get(ORDERS, follow=True).request["PATH_INFO"] == "/admin/login/"
    client, new_key = enrol()
    assert (is_in(client), is_in(lost), new_key == old_key) == (True, False, False)


def test_a_reset_of_nobody_names_the_accounts():
    with pytest.raises(CommandError, match="There are: awa"):
        call_command("reset_sign_in", "Awa")


def test_signing_in_leads_only_into_the_back_office():
    client, _ = enrol()
    assert client.get(CODE, {"next": "https://elsewhere.example/admin/"}).url == "/admin/"


def test_in_the_sandbox_the_plain_form_signs_in(settings):
    settings.PAYONCE_SECOND_FACTOR = False
    client = Client(enforce_csrf_checks=True)
    token = client.get("/admin/login/").cookies["csrftoken"].value
    form = {"username": "awa", "password": PASSWORD, "csrfmiddlewaretoken": token}
    assert client.post("/admin/login/", form).url == "/admin/"
    assert is_in(client)
