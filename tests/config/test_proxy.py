"""compose.yaml's proxy: its own file and command, run by Caddy in front of a real web server."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
import yaml
from dotenv import dotenv_values

from sandbox.launcher.stack import CODE
from tests.benchmarks.traffic import new_webhook
from tests.support.nowhere import NOWHERE
from tests.support.shop import expect
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

SERVICES = yaml.safe_load((CODE / "compose.yaml").read_text())["services"]
SOURCE, TARGET, _ = SERVICES["proxy"]["volumes"][0].split(":")
HOST = "127.0.0.1"
# Its own certificate authority, which nothing but this test trusts, and no call to anyone.
OPTIONS = f"local_certs\nskip_install_trust\nocsp_stapling off\ndefault_bind {HOST}\n"


@contextmanager
def held_ports():
    """For HTTP and HTTPS. Caddy shares a port with a socket of its own user that allows it."""
    with socket.socket() as plain, socket.socket() as secure:
        for each in (plain, secure):
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            each.bind((HOST, 0))
        yield plain.getsockname()[1], secure.getsockname()[1]


@contextmanager
def running_proxy(folder, ports, upstream):
    if not shutil.which("caddy"):
        pytest.skip("needs the proxy: install Caddy")
    plain, secure = ports
    url, log = f"https://{HOST}:{secure}", folder / "log"
    environment = {
        "PATH": os.environ["PATH"],
        **dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(folder)),
        # With the slash that people type.
        "PAYONCE_PUBLIC_URL": f"{url}/",
        "PROXY_UPSTREAM": upstream,
        "PROXY_OPTIONS": f"{OPTIONS}http_port {plain}\nhttps_port {secure}",
    }
    config = adapted(environment)
    assert config["admin"] == {"disabled": True}
    assert config["apps"]["pki"]["certificate_authorities"]["local"]["install_trust"] is False
    for policy in config["apps"]["tls"]["automation"]["policies"]:
        assert policy["issuers"] == [{"module": "internal"}]
    command = [
        word.replace("$$", "$").replace(TARGET, SOURCE) for word in SERVICES["proxy"]["command"]
    ]
    with ExitStack() as cleanup:
        output = cleanup.enter_context(log.open("w"))
        caddy = subprocess.Popen(command, cwd=CODE, env=environment, stdout=output, stderr=output)
        cleanup.enter_context(caddy)
        cleanup.callback(caddy.kill)
        wait_until(lambda: caddy.poll() or "serving initial configuration" in log.read_text())
        assert caddy.poll() is None, log.read_text()
        trust = ssl.create_default_context(cafile=folder / "caddy/pki/authorities/local/root.crt")
        client = httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60)
        cleanup.enter_context(client)

        def has_its_certificate():
            with suppress(httpx.ConnectError):
                return client.get("/healthz")

        wait_until(has_its_certificate)
        yield SimpleNamespace(client=client, url=url, plain=f"http://{HOST}:{plain}", log=log)


def adapted(environment):
    command = ["caddy", "adapt", "--config", SOURCE]
    return json.loads(subprocess.check_output(command, cwd=CODE, env=environment))


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with held_ports() as ports:
        production = {"PAYONCE_SANDBOX": "0", "PAYONCE_PUBLIC_URL": f"https://{HOST}:{ports[1]}"}
        with (
            running_stack(production, web_processes=1, workers=0, beat=False) as stack,
            running_proxy(tmp_path_factory.mktemp("proxy"), ports, stack.url) as proxy,
        ):
            proxy.stack = stack
            yield proxy


def test_a_new_installation_has_the_proxy_and_an_older_one_keeps_its_own():
    assert SERVICES["proxy"]["profiles"] == [
        dotenv_values(CODE / ".env.example")["COMPOSE_PROFILES"]
    ]
    ports = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert ports == {"proxy": ["80:80", "443:443"], "web": ["127.0.0.1:8000:8000"]}
    assert "PROXY_UPSTREAM:web:8000}" in (CODE / SOURCE).read_text()


@pytest.mark.slow
def test_http_is_sent_on_to_https(proxy):
    answer = proxy.client.get(f"{proxy.plain}/pay/a/b?lang=fr")
    assert answer.status_code == 308
    assert re.fullmatch(rf"https://{HOST}(:\d+)?/pay/a/b\?lang=fr", answer.headers["Location"])


@pytest.mark.slow
def test_staff_sign_in_with_secure_cookies_whatever_scheme_the_client_claims(proxy):
    page = proxy.client.get("/admin/login/", headers={"X-Forwarded-Proto": "http"})
    assert "Strict-Transport-Security" in page.headers
    form = {"username": proxy.stack.admin_username, "password": proxy.stack.admin_password}
    form["csrfmiddlewaretoken"] = page.cookies["csrftoken"]

    foreign = proxy.client.post("/admin/login/", data=form, headers={"Origin": "https://a.invalid"})
    # Django asks for one of Origin and Referer only when it knows that the request was HTTPS.
    bare = proxy.client.post("/admin/login/", data=form)
    own = proxy.client.post("/admin/login/", data=form, headers={"Origin": proxy.url})

    assert [answer.status_code for answer in (foreign, bare, own)] == [403, 403, 302]
    assert "sessionid" in own.cookies
    assert all(cookie.secure for cookie in proxy.client.cookies.jar)


@pytest.mark.slow
@pytest.mark.parametrize("chunked", [False, True])
def test_a_webhooks_signature_holds_for_its_bytes_and_no_others(proxy, chunked):
    path, headers, body = new_webhook(proxy.stack)

    def post(content):
        parts = iter([content[:7], content[7:]])
        return proxy.client.post(path, headers=headers, content=parts if chunked else content)

    expect(post(body + b" "), 400, "invalid_request")
    expect(post(body), 200)


@pytest.mark.slow
def test_a_body_at_the_limit_is_read_and_a_larger_one_refused(proxy):
    def post(size):
        return proxy.client.post("/webhooks/stripe", content=b" " * size)

    expect(post(2**20), 400, "invalid_request")
    expect(post(2**20 + 1), 413, "request_too_large")
    expect(post(2**23), 413, "request_too_large")


@pytest.mark.slow
def test_a_customer_returns_with_a_long_query_and_no_log_has_their_token(proxy):
    headers = {"Authorization": f"Bearer {proxy.stack.api_key}", "Idempotency-Key": "through"}
    body = {"reference": "through", "amount": 5000, "currency": "XOF"}
    url = expect(proxy.client.post("/api/orders", json=body, headers=headers), 201)["pay_url"]

    answer = proxy.client.get(f"{url}/return?resp={'x' * 8000}", follow_redirects=True)

    assert (answer.status_code, answer.url) == (200, url)
    assert url.rpartition("/")[2] not in proxy.log.read_text() + proxy.stack.parts["web"].output()


@pytest.mark.slow
def test_metrics_need_their_token(proxy):
    expect(proxy.client.get("/metrics"), 401, "unauthenticated")
    token = {"Authorization": f"Bearer {proxy.stack.metrics_token}"}
    assert "payonce_" in proxy.client.get("/metrics", headers=token).text


@pytest.mark.slow
def test_with_the_web_server_down_the_errors_logged_hold_no_secret(tmp_path):
    with held_ports() as ports, running_proxy(tmp_path, ports, NOWHERE) as proxy:
        headers = {"Referer": f"{proxy.url}/pay/ord_1/s3cret", "Verif-Hash": "s3cret"}
        assert proxy.client.put("/pay/ord_1/s3cret?a=s3cret", headers=headers).status_code == 502
        wait_until(lambda: '"method":"PUT"' in proxy.log.read_text())
        assert "s3cret" not in proxy.log.read_text()
