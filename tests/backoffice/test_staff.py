from datetime import timedelta
from functools import partial

import pytest
from django.contrib.auth.models import Group, User
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F
from django.test import Client

from backoffice.access.guesses import with_lock_outs
from backoffice.models import Guess, SignOut
from payments.models import History
from tests.backoffice.staff import PASSWORD, AccountPage, Staff, page_of, text_of
from tests.support.shop import at_once

ORDERS, STAFF, STALE = "/admin/payments/order/", "/admin/auth/user/", "so nothing was done"
NEW_PASSWORD = "another long password"
TWICE = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}


@pytest.fixture
def boss(transactional_db):
    return Staff("administrator", "boss")


@pytest.fixture
def awa(transactional_db):
    return Staff("operator", "awa")


def is_in(client):
    return client.get(ORDERS).status_code == 200


def sign_in(password=PASSWORD, client=None, browser="Firefox"):
    client = client or Client(headers={"User-Agent": browser})
    client.post("/admin/login/", {"username": "awa", "password": password})
    return client


def lock_out():
    for browser in ["Firefox"] * 3 + ["Safari"] * 2:
        sign_in("wrong", browser=browser)
    assert not is_in(sign_in())


def now(staff):
    return User.objects.get(pk=staff.user.pk)


@pytest.mark.parametrize(("language", "words"), [("en", STALE), ("fr", "rien n’a été fait")])
def test_a_page_that_was_opened_earlier_does_not_reactivate_an_account(boss, awa, language, words):
    earlier = AccountPage(Staff("administrator", language=language), awa.user)
    AccountPage(boss, awa.user).save(is_active=False)
    assert words in earlier.save(first_name="Awa")
    assert (now(awa).is_active, now(awa).first_name, is_in(awa.client)) == (False, "", False)


def test_a_stale_page_gives_back_no_role_and_sets_no_password(boss, awa):
    account, password = AccountPage(boss, awa.user), AccountPage(boss, awa.user, "password")
    AccountPage(boss, awa.user).save(groups=[Group.objects.get(name="viewer").pk])
    assert STALE in account.save()
    assert STALE in password.save(**TWICE)
    assert STALE in AccountPage(boss, awa.user).save(seen="")
    assert not now(awa).has_perm("payments.operate")
    assert now(awa).check_password(PASSWORD)


def test_a_page_with_an_error_can_be_mended_and_saved(boss, awa):
    page = AccountPage(boss, awa.user)
    refused = boss.client.post(page.address, {"seen": page.values["seen"], "email": "awa"})
    assert f'name="seen" value="{page.values["seen"]}"' in refused.text
    page.save(email="awa@example.com")
    assert now(awa).email == "awa@example.com"


def test_of_two_saves_at_once_one_is_refused(boss, awa):
    first, second = AccountPage(boss, awa.user), AccountPage(Staff("administrator"), awa.user)
    pages = at_once(partial(first.save, is_active=False), partial(second.save, first_name="Awa"))
    assert sorted(STALE in page for page in pages) == [False, True]
    assert (now(awa).is_active, now(awa).first_name) in [(False, ""), (True, "Awa")]


def test_two_administrators_cannot_shut_each_other_out(boss):
    other = Staff("administrator")
    pages = AccountPage(boss, other.user), AccountPage(other, boss.user)
    at_once(*(partial(page.save, is_active=False) for page in pages))
    assert User.objects.filter(is_active=True).count() == 1


def test_reactivating_an_account_brings_no_session_back(boss, awa):
    for is_active in (False, True):
        AccountPage(boss, awa.user).save(is_active=is_active)
    assert (now(awa).is_active, is_in(awa.client), is_in(boss.client)) == (True, False, True)
    assert is_in(sign_in())


@pytest.mark.parametrize("switch", ["is_active", "is_staff"])
def test_a_change_by_hand_ends_sessions_too_and_a_copy_of_the_cookie_stays_dead(awa, switch):
    copy = Client()
    copy.cookies["sessionid"] = awa.client.cookies["sessionid"].value
    with connection.cursor() as cursor:
        for value in (False, True):
            cursor.execute(f"UPDATE auth_user SET {switch} = %s", [value])
    assert (is_in(sign_in(client=awa.client)), is_in(copy)) == (True, False)


def test_a_session_from_an_earlier_version_lives_until_its_account_is_reactivated(boss, awa):
    session = awa.client.session
    del session["sign_outs"]
    session.save()
    AccountPage(boss, awa.user).save(first_name="Awa")
    assert is_in(awa.client)

    User.objects.filter(pk=awa.user.pk).update(is_staff=False)
    SignOut.objects.all().delete()  # that version wrote none
    AccountPage(boss, awa.user).save(last_name="Diop")
    assert not now(awa).is_staff
    AccountPage(boss, awa.user).save(is_active=True)
    assert (is_in(awa.client), is_in(sign_in())) == (False, True)


@pytest.mark.parametrize(
    ("language", "locked", "button"),
    [
        ("en", "Locked out", "Lift the lock-out"),
        ("fr", "Verrouillé", "Lever le verrouillage"),
    ],
)
def test_a_lock_out_shows_and_a_button_lifts_it(awa, language, locked, button):
    boss, unlock = Staff("administrator", language=language), page_of("user", awa.user.pk, "unlock")
    pages = (STAFF, page_of("user", awa.user.pk))
    lock_out()
    for page in map(boss.get, pages):
        assert (text_of(page).count(locked), f'href="{unlock}"' in page.text) == (1, True)
    assert button in boss.read(pages[1])
    boss.act(unlock)
    assert [locked in boss.read(page) for page in pages] == [False, False]
    assert is_in(sign_in())


def test_a_lock_out_shows_for_just_as_long_as_it_holds(awa):
    lock_out()
    until = with_lock_outs(User.objects.all()).get().locked_until
    assert set(Guess.objects.values_list("expires_at", flat=True)) == {until}
    Guess.objects.update(expires_at=F("expires_at") - timedelta(minutes=14))
    assert not is_in(sign_in())
    assert with_lock_outs(User.objects.all()).get().locked_until == until - timedelta(minutes=14)
    Guess.objects.update(expires_at=F("expires_at") - timedelta(minutes=1))
    assert with_lock_outs(User.objects.all()).get().locked_until is None
    assert is_in(sign_in())


@pytest.mark.parametrize("by", ["page", "command", "themselves"])
def test_a_new_password_lifts_a_lock_out(boss, awa, by, monkeypatch):
    lock_out()
    if by == "page":
        AccountPage(boss, awa.user, "password").save(**TWICE)
    elif by == "command":
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW_PASSWORD)
        call_command("changepassword", "awa")
    else:
        form = {f"new_{name}": value for name, value in TWICE.items()}
        awa.client.post("/admin/password_change/", form | {"old_password": PASSWORD})
    assert (is_in(sign_in(NEW_PASSWORD)), is_in(awa.client)) == (True, by == "themselves")
    line = History.objects.get(what="staff.set_password")
    assert line.source == {"page": "boss", "command": "command line", "themselves": "awa"}[by]


def test_a_refused_password_lifts_nothing(boss, awa, monkeypatch):
    lock_out()
    page = AccountPage(boss, awa.user, "password")
    assert "too short" in page.save(password1="short", password2="short")
    monkeypatch.setattr("getpass.getpass", lambda prompt: "short")
    with pytest.raises(CommandError, match="unchanged"):
        call_command("changepassword", "awa")
    assert not is_in(sign_in())


def test_the_command_keeps_a_deactivation_that_was_made_during_its_prompt(awa, monkeypatch):
    def type_slowly(prompt):
        User.objects.update(is_active=False)
        return NEW_PASSWORD

    monkeypatch.setattr("getpass.getpass", type_slowly)
    call_command("changepassword", "awa")
    assert (now(awa).is_active, now(awa).check_password(NEW_PASSWORD)) == (False, True)


def test_the_command_lifts_a_lock_out(awa):
    lock_out()
    call_command("axes_reset_username", "awa")
    assert is_in(sign_in())


def test_a_reset_ends_sessions_even_where_no_second_factor_is_asked_for(boss, awa):
    boss.act(page_of("user", awa.user.pk, "reset_sign_in"))
    assert not is_in(awa.client)
