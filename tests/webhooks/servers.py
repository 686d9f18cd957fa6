"""Servers of the tests' own, on loopback."""

import threading
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from django.db import connection


class Handler(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass

    def finish(self):
        connection.close()
        super().finish()


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 128
    connections = 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


@contextmanager
def serving(application, tls=None):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.set_app(application)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


class Receiver:
    """A shop's server that keeps what it is sent, and hangs while `answering` is clear."""

    def __init__(self):
        self.requests = []
        self.status, self.headers, self.body = 200, [], []
        self.answering = threading.Event()
        self.answering.set()

    @property
    def url(self):
        return f"{self.server.url}/payonce?shop=1"

    @property
    def event_ids(self):
        return [request.headers["webhook-id"] for request in self.requests]

    def __call__(self, request, start_response):
        body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0))
        headers = {
            name.removeprefix("HTTP_").lower().replace("_", "-"): value
            for name, value in request.items()
            if name.startswith("HTTP_")
        }
        target = f"{request['PATH_INFO']}?{request['QUERY_STRING']}"
        self.requests.append(SimpleNamespace(body=body, headers=headers, target=target))
        self.answering.wait(120)
        start_response(f"{self.status} Answer", self.headers)
        return self.body
