"""A stranger's guesses are limited, and keep no member of staff out."""

import copy
import re
import threading
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from importlib import import_module
from io import StringIO

import pytest
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.contrib.auth.hashers import MD5PasswordHasher
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import F
from django.test import Client

from backoffice.access import browsers, guesses
from backoffice.access.accounts import set_password
from backoffice.models import Guess
from backoffice.tasks import purge_sessions
from payments.models import History
from tests.backoffice.staff import PASSWORD, AccountPage, Staff, account, page_of, text_of
from tests.backoffice.test_sign_in import give, is_in, key_on
from tests.support.shop import at_once, in_background

LOGIN, NEW = "/admin/login/", "another long password"


@pytest.fixture(autouse=True)
def awa(transactional_db, settings, tmp_path, monkeypatch):
    settings.REDIS_URL = f"redis+socket://{tmp_path}/down.sock"
    # On a slow machine, turns would come free in the middle of a test.
    monkeypatch.setattr(guesses, "PACE", timedelta(seconds=50))
    return account("operator", "awa")


@pytest.fixture
def hashed(monkeypatch):
    """The passwords that have cost processor time."""
    passwords, encode = [], MD5PasswordHasher.encode

    def counting(self, password, salt):
        passwords.append(password)
        return encode(self, password, salt)

    monkeypatch.setattr(MD5PasswordHasher, "encode", counting)
    return passwords


def post(client=None, name="awa", password=PASSWORD, at=LOGIN):
    return (client or Client()).post(at, {"username": name, "password": password})


def gets_in(client=None, name="awa", password=PASSWORD, at=LOGIN):
    status = post(client, name, password, at).status_code
    assert status in (302, 429)
    return status == 302


def used_browser(name="awa", client=None):
    client = client or Client()
    assert gets_in(client, name)
    client.post("/admin/logout/")
    return client


def guess(times=5, client=None, name="awa", at=LOGIN):
    return [post(client, name, "wrong", at).status_code for _ in range(times)]


def flood(names=guesses.BURST):
    return [post(name=f"name-{number}", password="wrong").status_code for number in range(names)]


def cookies_of(client):
    return [cookie for name, cookie in client.cookies.items() if name.startswith("browser_")]


def link_for(name):
    call_command("sign_in_link", name, stdout=(output := StringIO()))
    return output.getvalue().strip()


def test_a_browser_that_was_used_before_gets_in_and_gives_the_stranger_no_more_tries():
    hers = used_browser()
    assert guess() == [200] * 4 + [429]
    assert (gets_in(hers), is_in(hers), gets_in()) == (True, True, False)


def test_the_cookie_is_out_of_reach_of_scripts_and_of_plain_http(settings):
    settings.SESSION_COOKIE_SECURE = True
    (cookie,) = cookies_of(used_browser())
    assert (cookie["httponly"], cookie["secure"], cookie["path"]) == (True, True, LOGIN)
    assert cookie["max-age"] == 365 * 24 * 3600


def test_a_browser_has_five_tries_of_its_own_which_its_copies_share():
    hers, other = used_browser(), used_browser()
    thief = Client()
    thief.cookies = copy.deepcopy(hers.cookies)
    used_browser(client=hers)
    assert guess(3, thief) + guess(2, hers) == [200] * 4 + [429]
    assert "locked for 15 minutes in this browser" in text_of(post(thief))
    assert (gets_in(hers), gets_in(other), gets_in()) == (False, True, True)
    call_command("axes_reset_username", "awa")
    assert gets_in(hers)


def test_colleagues_share_a_browser_and_neither_cookie_serves_for_the_other():
    account("viewer", "kofi")
    shared, kofis = used_browser("kofi", used_browser()), used_browser("kofi")
    guess(), guess(name="kofi")
    assert (gets_in(shared), gets_in(shared, "kofi"), gets_in(kofis)) == (True, True, False)
    (his,) = cookies_of(kofis)
    (hers,) = (cookie for cookie in cookies_of(shared) if cookie.key != his.key)
    for forged in (his.value, hers.value[:-2], "é"):
        kofis.cookies[hers.key] = forged
        assert not gets_in(kofis)


@pytest.mark.parametrize("change", ["password", "reset", "deactivation", "a year"])
def test_cookies_and_links_end_with(change, awa, monkeypatch):
    hers, link = used_browser(), link_for("awa")
    if change == "password":
        set_password(awa, PASSWORD, by="boss")
    elif change == "reset":
        call_command("reset_sign_in", "awa")
    elif change == "deactivation":
        for is_active in (False, True):
            User.objects.update(is_active=is_active)
    else:
        monkeypatch.setattr(browsers, "LIFE", dict.fromkeys(browsers.LIFE, timedelta(0)))
    guess()
    assert not gets_in(hers)
    assert "link is no longer valid" in text_of(post(at=link))


@pytest.mark.parametrize("page", ["her own", "an administrator's"])
def test_the_browser_in_which_she_changes_her_password_stays_known(page):
    boss = Staff("administrator", "boss")
    other = used_browser("boss")
    assert gets_in(boss.client, "boss")
    if page == "her own":
        form = {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW}
        boss.client.post("/admin/password_change/", form)
    else:
        AccountPage(boss, boss.user, "password").save(password1=NEW, password2=NEW)
    guess(name="boss")
    assert (gets_in(boss.client, "boss", NEW), gets_in(other, "boss", NEW)) == (True, False)


def test_an_open_session_is_no_way_to_try_passwords(awa):
    def change(old):
        form = {"old_password": old, "new_password1": NEW, "new_password2": NEW}
        return client.post("/admin/password_change/", form).status_code

    client = Client()
    assert gets_in(client)
    assert [change("wrong") for _ in range(5)] + [change(PASSWORD)] == [200] * 4 + [429] * 2
    assert User.objects.get().check_password(PASSWORD)


def test_only_a_code_makes_a_browser_known_and_wrong_ones_count_against_it(settings):
    settings.PAYONCE_SECOND_FACTOR = True
    hers, halfway = Client(), Client()
    post(halfway), post(hers)
    key = key_on(hers.get("/admin/second-factor/"))
    assert cookies_of(hers) == []
    give(hers, key)
    guess()
    assert (gets_in(halfway), gets_in(hers)) == (False, True)
    give(hers, key, drift=1)
    assert is_in(hers)

    post(hers)
    assert [give(hers, b"wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    assert not gets_in(hers)


def test_a_signed_in_colleague_gets_no_cookie_for_her_by_her_password_alone(settings):
    account("viewer", "kofi")
    his = Client()
    assert gets_in(his, "kofi")
    settings.PAYONCE_SECOND_FACTOR = True
    assert gets_in(his)
    assert len(cookies_of(his)) == 1


def test_a_flood_of_names_costs_a_fixed_amount_and_keeps_no_known_browser_out(hashed):
    hers = used_browser()
    assert flood(25) == [200] * 15 + [429] * 10
    assert (hashed.count("wrong"), Guess.objects.count()) == (15, 15)
    assert gets_in(hers)
    refused = post()
    assert "yours was not checked" in text_of(refused)
    assert 0 < int(refused["Retry-After"]) <= guesses.PACE.seconds

    Guess.objects.update(paced_until=F("paced_until") - guesses.PACE)
    assert [gets_in(), gets_in(), *flood(2)] == [True, True, 200, 429]
    call_command("axes_reset_username", "awa")
    assert gets_in()


@pytest.mark.parametrize("purge", [partial(guess, 1, name="x" * 5000), purge_sessions])
def test_old_guesses_are_deleted(purge):
    flood(2)
    Guess.objects.update(expires_at=F("expires_at") - guesses.LOCK_OUT)
    purge()
    assert not Guess.objects.filter(name__startswith="name-").exists()


def test_a_name_that_exists_is_answered_like_one_that_does_not(hashed):
    def answers(name):
        pages = [post(name=name, password="wrong") for _ in range(6)]
        return [(page.status_code, text_of(page), list(page.cookies)) for page in pages]

    assert answers("awa") == answers("eve")
    assert hashed.count("wrong") == 10


def test_other_spellings_of_a_name_share_its_count():
    for name in ("awa", " awa", "awa ", "\N{FULLWIDTH LATIN SMALL LETTER A}wa", "awa\t"):
        guess(1, name=name)
    assert not gets_in()


@pytest.mark.parametrize(("names", "allowed"), [(["awa"] * 20, 5), (range(20), 15)])
def test_guesses_at_once_get_no_further(names, allowed, hashed, monkeypatch):
    # As if each had reached a process of its own.
    monkeypatch.setattr(guesses, "_threads", threading.Semaphore(20))
    at_once(*(partial(guess, 1, name=name) for name in names))
    assert hashed.count("wrong") == allowed


def test_strangers_hold_only_five_threads_while_a_known_browser_gets_in():
    def slow():
        checking.wait(60)
        return not done.wait(60)

    hers, checking, done = used_browser(), threading.Barrier(6), threading.Event()
    with ExitStack() as threads:
        for name in "abcde":
            threads.enter_context(in_background(partial(guesses.check_password, name, "", slow)))
        threads.callback(done.set)
        checking.wait(60)
        assert (gets_in(), gets_in(hers)) == (False, True)
    assert gets_in()


@pytest.mark.parametrize("by", ["command", "page"])
def test_a_link_lets_a_new_browser_in_during_a_lock_out_and_a_flood(by, awa, settings):
    if by == "command":
        link = link_for("awa")
    else:
        boss = Staff("administrator")
        assert page_of("user", awa.pk, "sign_in_link") in boss.get(page_of("user", awa.pk)).text
        link = re.search(r"http\S+link=\S+", boss.act(page_of("user", awa.pk, "sign_in_link")))[0]
    assert History.objects.filter(what="staff.sign_in_link").count() == 1
    settings.PAYONCE_SECOND_FACTOR = True
    guess(), flood()
    hers = Client()
    assert "payonce sign_in_link" in text_of(post(hers))
    assert f'action="{link.removeprefix("http://testserver")}"' in hers.get(link).text
    assert (gets_in(hers, at=link), is_in(hers)) == (True, False)
    give(hers, key_on(hers.get("/admin/second-factor/")))
    assert (is_in(hers), gets_in(hers)) == (True, True)


def test_a_link_serves_a_browser_that_was_locked_out_at_the_code(settings):
    settings.PAYONCE_SECOND_FACTOR = True
    hers, link = Client(), link_for("awa")
    post(hers), guess()
    assert "payonce sign_in_link" in text_of(give(hers, b"any"))
    assert 'name="password"' in hers.get(link, follow=True).text
    assert gets_in(hers, at=link)
    give(hers, key_on(hers.get("/admin/second-factor/")))
    assert is_in(hers)


def test_a_link_gives_five_tries_at_one_account():
    account("viewer", "kofi")
    link = link_for("awa")
    guess(name="kofi")
    assert not gets_in(name="kofi", at=link)
    assert guess(at=link) == [200] * 4 + [429]
    assert not gets_in(at=link)


def test_the_lock_out_page_is_in_french_and_says_how_long_is_left():
    guess()
    Guess.objects.update(expires_at=F("expires_at") - timedelta(minutes=10))
    page = text_of(post(Client(headers={"Accept-Language": "fr"})))
    assert "dans les nouveaux navigateurs" in page
    assert re.search("Réessayez dans [45] min", page)


def test_a_lock_out_from_the_first_release_holds_after_the_upgrade():
    account("viewer", "kofi")
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMP TABLE axes_accessattempt (username, failures_since_start, attempt_time)"
            " ON COMMIT DROP AS VALUES ('awa', 3, now()), ('awa', 2, now()), (NULL, 5, now()),"
            " ('kofi', 5, now() - interval '16 minutes')"
        )
        cursor.execute(import_module("backoffice.migrations.0002_guesses").CARRY_OVER)
    assert (gets_in(), gets_in(name="kofi")) == (False, True)


def test_a_sign_in_begun_in_the_first_release_ends_after_the_upgrade(awa, settings):
    settings.PAYONCE_SECOND_FACTOR = True
    hers = Client()
    session = hers.session
    session[SESSION_KEY], session[HASH_SESSION_KEY] = str(awa.pk), awa.get_session_auth_hash()
    session[BACKEND_SESSION_KEY] = "django.contrib.auth.backends.ModelBackend"
    session.save()
    give(hers, key_on(hers.get("/admin/second-factor/")))
    guess()
    assert (is_in(hers), gets_in(hers)) == (True, True)
