"""The web server."""

from typing import Any
from wsgiref.types import WSGIApplication

from django.conf import settings
from django.db import connections
from gunicorn.app.base import BaseApplication

from config.serving.connections import HEAD_SECONDS, Worker


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, *, bind: str, workers: int, threads: int) -> None:
        self.options: dict[str, Any] = {
            "bind": bind,
            "workers": workers,
            "worker_class": Worker,
            "threads": threads,
            "worker_connections": 1000,
            "keepalive": HEAD_SECONDS,
            # Also how long a body may pause, as it does on a mobile network.
            "timeout": 60,
            # A lost connection's files go at once. A request that has begun still runs to its end.
            "asgi_disconnect_grace_period": 0,
            "preload_app": True,
            # Longer than a provider call's deadline, so SIGTERM never cuts a call in flight.
            "graceful_timeout": int(settings.PAYONCE_LEASE_SECONDS) + 5,
            # The most that it allows. Providers send customers back with long queries.
            "limit_request_line": 8190,
            # Paths carry customers' tokens.
            "accesslog": None,
            # Its default path is shared by every gunicorn of this user.
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        from config.wsgi import application

        # The workers are forked after this, and must not share a connection.
        connections.close_all()
        return application
