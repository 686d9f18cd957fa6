"""`payonce-idempotency` as a site installs it. The site's processes cannot import the checkout."""

import hmac
import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import Distribution
from pathlib import Path

import environ
import httpx
import psycopg
import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from sandbox.launcher.stack import CODE
from tests.idempotency.calls import PATIENCE_SECONDS, replayed
from tests.support.waiting import wait_until
from tests.upgrade import release

pytestmark = pytest.mark.slow

APP = CODE / "idempotency"
# `make test-slow` makes the second, if the machine has a Python for it.
PYTHONS = {5: Path(sys.executable), 6: Path(sys.prefix) / "django6/bin/python"}
DJANGOS = [version for version, python in PYTHONS.items() if python.exists()]
VIEWS = ["/plain", "/plain-async", "/drf", "/ninja", "/ninja-async"]
MAKE_USER = (
    "from django.contrib.auth.models import User; User.objects.create_user('ama', '', 'right')"
)


def install(what, target):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-cache-dir"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, *offline, "--target", target, what], check=True)
    return target


def build(builder, folder):
    [path] = builder(str(APP)).build(directory=str(folder), versions=["standard"])
    return path


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)) for file in found if "__pycache__" not in file.parts}


def git_url(folder):
    shutil.copytree(APP, folder / "idempotency")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The app"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return f"git+{folder.as_uri()}#subdirectory=idempotency"


@pytest.mark.parametrize(
    "source",
    [lambda folder: APP, git_url, lambda folder: build(SdistBuilder, folder)],
    ids=["path", "git", "sdist"],
)
def test_it_installs_whole_and_brings_nothing_of_the_service(tmp_path, source):
    target = install(source(tmp_path / "source"), tmp_path / "target")
    [about] = target.glob("payonce_idempotency-*.dist-info")
    assert {path.name for path in target.iterdir()} == {"idempotency", about.name}
    installed = files_in(target / "idempotency")
    assert installed == files_in(APP) - {"README.md", "pyproject.toml"}
    assert {"py.typed", "static/idempotency/client.js", "migrations/0001_initial.py"} <= installed
    distribution = Distribution.at(about)
    needs = {Requirement(line).name for line in distribution.requires}
    assert needs == {"django", "psycopg", "rfc8785"}
    assert (APP / "README.md").read_text().strip() in distribution.read_text("METADATA")


class Site:
    def __init__(self, folder, python, app, database_url):
        self.app, self.database_url = app, database_url
        project = shutil.copy(Path(__file__).with_name("wheel_project.py"), folder)
        ask = [python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
        self.libraries = subprocess.check_output(ask, text=True).strip()
        # -S leaves out the .pth file through which the checkout is installed.
        self.command = [python, "-S", project]

    def environment(self):
        return {
            "PYTHONPATH": f"{self.app}{os.pathsep}{self.libraries}",
            "DATABASE": json.dumps(environ.Env.db_url_config(self.database_url)),
        }

    def manage(self, *arguments):
        subprocess.run([*self.command, *arguments], env=self.environment(), check=True)

    def writes(self):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute("SELECT FROM auth_group").rowcount

    @contextmanager
    def serve(self, server, **variables):
        command, environment = [*self.command, server], self.environment() | variables
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as web:
            try:
                url = f"http://127.0.0.1:{int(web.stdout.readline())}"
                # A server may close an idle connection just as the client takes it up again.
                options = {"limits": httpx.Limits(max_keepalive_connections=0), "trust_env": False}
                with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, **options) as http:
                    web.http = http
                    yield web
            finally:
                web.kill()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return install(build(WheelBuilder, folder), folder / "installed")


@pytest.fixture(scope="module", params=DJANGOS, ids="django{}".format)
def site(request, wheel, tmp_path_factory, create_database):
    site = Site(tmp_path_factory.mktemp("site"), PYTHONS[request.param], wheel, create_database())
    site.django = request.param
    site.manage("migrate")
    return site


@pytest.fixture(scope="module", params=["wsgi", "asgi"])
def web(request, site):
    with site.serve(request.param) as web:
        web.server = request.param
        about = web.http.get("/about").json()
        assert (about["django"], Path(about["app"]).parents[1]) == (site.django, site.app)
        yield web


def send(web, path, key, token="a", **options):
    headers = {"Idempotency-Key": key, "Authorization": f"Bearer {token}"}
    return web.http.post(path, headers=headers, **options)


def test_models_match_their_migrations_on_this_django(site):
    site.manage("makemigrations", "idempotency", "--check", "--dry-run")


@pytest.mark.parametrize("path", VIEWS)
def test_each_caller_is_served_once_however_many_copies_it_sends(site, web, path):
    key, before = uuid.uuid4().hex, site.writes()
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda token: send(web, path, key, token), "ab" * 4))
    assert {answer.status_code for answer in answers} == {201}
    assert [answer.text for answer in answers] == [answers[0].text, answers[1].text] * 4
    assert answers[0].text != answers[1].text
    assert (sum(map(replayed, answers)), site.writes() - before) == (6, 2)
    assert send(web, path, key, "bad").status_code == 401
    assert send(web, path, key, json={"another": "body"}).status_code == 422


def test_axes_locks_out_of_drfs_token_view_whatever_the_keys(site, web):
    def sign_in(password):
        form = {"username": web.server, "password": password}
        key = {"Idempotency-Key": uuid.uuid4().hex}
        return web.http.post("/token", data=form, headers=key)

    site.manage("shell", "-c", MAKE_USER.replace("ama", web.server))
    assert "token" in sign_in("right").json()
    assert all(sign_in("wrong").status_code >= 400 for _ in range(5))
    assert sign_in("right").status_code in (400, 429)


def test_webhook_whose_process_is_killed_commits_once_from_20_copies(site, web):
    def deliver(to, sent_at):
        body = json.dumps({"id": event, "sent_at": sent_at}).encode()
        signature = hmac.new(b"secret", body, "sha256").hexdigest()
        return to.http.post("/webhook", content=body, headers={"X-Signature": signature})

    event, before = uuid.uuid4().hex, site.writes()
    with ThreadPoolExecutor(21) as pool, site.serve(web.server, HANG="1") as doomed:
        first = pool.submit(deliver, doomed, 0)
        assert doomed.stdout.readline() == b"written\n"
        copies = [pool.submit(deliver, web, second) for second in range(20)]

        def ended():
            return [copy.result() for copy in copies if copy.done()]

        wait_until(lambda: ended() or web.http.get("/about").json()["arrivals"] == 20)
        assert (site.writes(), ended()) == (before, [])
        doomed.send_signal(signal.SIGKILL)
        assert isinstance(first.exception(), httpx.TransportError)
    answers = [copy.result() for copy in copies]
    assert {(answer.status_code, answer.text) for answer in answers} == {(200, answers[0].text)}
    assert (sum(map(replayed, answers)), site.writes() - before) == (19, 1)


def test_site_that_copied_the_released_folder_replays_its_keys(wheel, tmp_path, create_database):
    for name in ("release", "copied", "site"):
        (tmp_path / name).mkdir()
    release.unpack(tmp_path / "release")
    shutil.copytree(tmp_path / "release/idempotency", tmp_path / "copied/idempotency")
    site = Site(tmp_path / "site", PYTHONS[5], tmp_path / "copied", create_database())
    bodies = [{"json": {"amount": 1}}, {"data": {"note": "é"}, "files": {"file": b"%PDF"}}]

    def answers(web):
        return [
            send(web, path, str(key), **body) for path in VIEWS for key, body in enumerate(bodies)
        ]

    site.manage("migrate")
    with site.serve("wsgi") as web:
        cookies = web.http.post("/session").cookies
        before = answers(web)
    site.app = wheel
    site.manage("migrate")
    with site.serve("wsgi") as web:
        web.http.cookies = cookies
        after = answers(web)
    assert [(each.status_code, each.text) for each in after] == [(201, old.text) for old in before]
    assert site.writes() == len(before)
