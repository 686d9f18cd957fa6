"""The server of `payonce web` around a few plain views: `small_site.py BIND [NAME=SECONDS]...`"""

import hashlib
import json
import sys
import threading

import django

django.setup()

from config.gunicorn import WebServer  # noqa: E402
from config.serving import connections  # noqa: E402

MEGABYTES = 8
go_on = threading.Event()


def large():
    yield from [b"x" * 2**20] * MEGABYTES


def in_two_parts():
    yield b"first"
    go_on.wait(60)
    yield b"second"


def failing():
    yield b"first"
    raise ZeroDivisionError


def site(environ, start_response):
    path = environ["PATH_INFO"]
    if stream := {"/large": large, "/parts": in_two_parts, "/failing": failing}.get(path):
        start_response("200 OK", [])
        return stream()
    if path == "/healthz":
        go_on.set()
    try:
        status, body = "200 OK", environ["wsgi.input"].read()
    except django.core.exceptions.RequestDataTooBig:
        status, body = "413 Too Large", b""
    seen = {name: value for name, value in environ.items() if name.isupper()}
    answer = json.dumps(seen | {"body": hashlib.sha256(body).hexdigest()}).encode()
    start_response(status, [("Content-Length", str(len(answer)))])
    return [answer]


class SmallServer(WebServer):
    def load(self):
        return site


if __name__ == "__main__":
    for name, seconds in (argument.split("=") for argument in sys.argv[2:]):
        setattr(connections, name, float(seconds))
    server = SmallServer(bind=sys.argv[1], workers=1, threads=1)
    server.cfg.set("worker_connections", 40)
    server.run()
