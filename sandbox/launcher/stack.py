"""The whole service on one machine: what `payonce up`, the drill and the fault tests run."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Self

from sandbox.launcher import ports, servers
from sandbox.launcher.credentials import load_credentials, refuse_live_keys
from sandbox.launcher.errors import LaunchError
from sandbox.launcher.folder import claim, make_socket_folder, write_private
from sandbox.launcher.part import Part
from sandbox.launcher.supervisor import Supervisor
from sandbox.providers.catalogue import FAKES, BadAccounts, accounts_in, api_urls

CODE = Path(__file__).resolve().parents[2]
# -P: nothing in the working folder may stand in for the code.
PYTHON = (sys.executable, "-P", "-m")
PAYONCE = (*PYTHON, "config.cli")
OUR_VARIABLES = ("PAYONCE_", *(f"{name.upper()}_" for name in FAKES))
# An adapter that has no fake gets none of its variables, and so is off.
_ADAPTERS_VARIABLES = [
    f"{point.name.upper()}_" for point in entry_points(group="payonce.providers")
]
# Never inherited, since they could point a part at something real.
NOT_INHERITED = (
    *OUR_VARIABLES,
    *_ADAPTERS_VARIABLES,
    *("DEBUG", "DJANGO_", "CELERY_", "PG", "EMAIL_URL"),
)
# Whatever is cut short after this long is finished after the next start.
CLOSING_GRACE_SECONDS = 10


class Stack(Supervisor):
    """A context manager. Inside it every part is ready, and after it none is left.

    The parts are `database`, `broker`, `providers`, `beat`, `web`, `web2`... and `worker`,
    `worker2`... `environment` sets the service's variables; the rest are made up. The providers
    listen on `port` + 1 and further web servers above them; without `port`, free ones are found.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        environment: Mapping[str, str] | None = None,
        webs: int = 1,
        web_processes: int = 2,
        workers: int = 1,
        beat: bool = True,
        fsync: bool = True,
        pgbouncer: bool = False,
        restart: bool = True,
    ) -> None:
        super().__init__(restart=restart)
        self.folder = folder.resolve()
        self.port = port or ports.find_free(webs + 1)
        self._web_ports = {
            name: self.port + (index + 1 if index else 0)
            for index, name in enumerate(_names("web", webs))
        }
        self.url = f"http://{ports.HOST}:{self.port}"
        self.providers_url = f"http://{ports.HOST}:{self.port + 1}"
        self.urls = {name: f"http://{ports.HOST}:{at}" for name, at in self._web_ports.items()}
        self.admin_username = "admin"
        self.webs = list(self.urls)
        self.workers = _names("worker", workers)
        self._service = [*self.webs, *self.workers, *(["beat"] if beat else [])]
        self._given = dict(environment or {})
        self._web_processes = web_processes
        self._fsync = fsync
        self._pgbouncer = pgbouncer

    def __enter__(self) -> Self:
        refuse_live_keys(self._given)
        try:
            self.accounts = accounts_in(self._given)
        except BadAccounts as error:
            raise LaunchError(str(error)) from None
        with contextlib.ExitStack() as cleanup:
            self._guard = cleanup.enter_context(claim(self.folder))
            ports.require_free(range(self.port, self.port + len(self.webs) + 1))
            self._sockets = make_socket_folder(self.folder, self._guard)
            self._configure()
            cleanup.callback(self._stop_all)
            self._start_all()
            self._watcher.start()
            cleanup.callback(self._stop_watching)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(
        self,
        *arguments: str,
        environment: Mapping[str, str] | None = None,
        check: bool = True,
        timeout: float = 600,
    ) -> "subprocess.CompletedProcess[str]":
        """Run a `payonce` command against this stack, with its output captured."""
        env = self._process_environment(environment or {})
        result = self._guard.run([*PAYONCE, *arguments], env=env, cwd=self.folder, timeout=timeout)
        if check and result.returncode:
            output = (result.stdout + result.stderr).strip()
            raise LaunchError(f"`payonce {arguments[0]}` failed:\n{output}")
        return result

    def _configure(self) -> None:
        self._credentials = load_credentials(self.folder / "credentials.json", self.accounts)
        self.database_url = servers.database_url(self._sockets, "payonce")
        self.redis_url = f"unix://{self._sockets}/redis.sock"
        pooled = servers.pooler_url(self._sockets, "payonce")
        self.environment = {
            **{name: value for name, value in self._credentials.items() if name.isupper()},
            **api_urls(self.providers_url, self.accounts),
            "DATABASE_URL": pooled if self._pgbouncer else self.database_url,
            "REDIS_URL": servers.broker_url(self._sockets),
            "PAYONCE_SANDBOX": "1",
            "PAYONCE_PUBLIC_URL": self.url,
            "PAYONCE_FALLBACK_EMAIL": "payments@example.com",
            **self._given,
        }
        self.admin_password = self._credentials["admin_password"]
        self.metrics_token = self.environment["PAYONCE_METRICS_TOKEN"]
        # Commands run with PAYONCE_DATA_DIR read this, so it lasts only as long as the stack.
        self._guard.remove_at_end(self.folder / "environment.json")
        write_private(self.folder / "environment.json", self.environment)

    def _start_all(self) -> None:
        logs = self.folder / "logs"
        self._add_providers()
        self.parts["broker"] = servers.broker_part(
            self._guard, sockets=self._sockets, log=logs / "broker.log"
        )
        self.start("providers", "broker", wait=False)
        self.parts["database"] = servers.database_part(
            self._guard,
            folder=self.folder,
            sockets=self._sockets,
            log=logs / "database.log",
            fsync=self._fsync,
        )
        self.start("database", "broker")
        servers.create_database(self._sockets, "payonce")
        if self._pgbouncer:
            self.parts["pooler"] = servers.pooler_part(
                self._guard, sockets=self._sockets, log=logs / "pooler.log"
            )
            self.start("pooler")
        self._migrate_and_seed()
        self._add_service()
        self.start("providers", *self._service)

    def _migrate_and_seed(self) -> None:
        result = self.run(
            "prepare_sandbox",
            *([] if "api_key" in self._credentials else ["--again"]),
            # Always its own database, whichever one the service was told to use.
            environment={
                "DATABASE_URL": self.database_url,
                "PAYONCE_SANDBOX": "1",
                "PAYONCE_ADMIN_USERNAME": self.admin_username,
                "PAYONCE_ADMIN_PASSWORD": self.admin_password,
            },
        )
        if result.stdout.strip():
            self._credentials["api_key"] = result.stdout.split()[-1]
        self.api_key = self._credentials["api_key"]
        write_private(self.folder / "credentials.json", self._credentials)

    def _add_providers(self) -> None:
        port = self.port + 1
        command = [*PYTHON, "sandbox.providers", "--port", str(port), "--service-url", self.url]
        command += ["--data-dir", str(self.folder / "providers")]
        self._add("providers", command, lambda _: ports.answers(port, "/_sandbox/health"))

    def _add_service(self) -> None:
        for name, port in self._web_ports.items():
            command = [*PAYONCE, "web", "--bind", f"{ports.HOST}:{port}"]
            command += ["--workers", str(self._web_processes)]
            self._add(name, command, self._web_answers)
        for name in self.workers:
            self._add(name, [*PAYONCE, "worker"], _said_ready)
        if "beat" in self._service:
            self._add("beat", [*PAYONCE, "beat"], _said_ready)

    def _add(self, name: str, command: list[str], answers: Callable[[Part], bool]) -> None:
        self.parts[name] = Part(
            name=name,
            command=command,
            log=self.folder / "logs" / f"{name}.log",
            guard=self._guard,
            answers=answers,
            options={"env": self._process_environment({}), "cwd": "/"},
        )

    def _web_answers(self, part: Part) -> bool:
        return ports.answers(self._web_ports[part.name], "/healthz")

    def _process_environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        # A proxy for the outside world could not reach the fake providers.
        no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        # The parts must find the same providers' packages as the launcher did.
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        return {
            **{
                name: text
                for name, text in os.environ.items()
                if not name.startswith(NOT_INHERITED)
            },
            "no_proxy": ",".join(filter(None, [ports.HOST, no_proxy])),
            "PAYONCE_ENV_FILE": os.devnull,
            "PYTHONPATH": os.pathsep.join([str(CODE), *map(os.path.abspath, inherited)]),
            "PYTHONUNBUFFERED": "1",
            **self.environment,
            **extra,
        }

    def _stop_all(self) -> None:
        for name in self.parts:
            self.thaw(name)
        # The service goes first, so that its calls in flight can still finish and be saved.
        for names in (self._service, ["providers", "broker", "pooler", "database"]):
            started = [name for name in names if name in self.parts]
            self.stop(*started, grace_seconds=CLOSING_GRACE_SECONDS)


def _names(kind: str, count: int) -> list[str]:
    return [kind if number == 1 else f"{kind}{number}" for number in range(1, count + 1)]


def _said_ready(part: Part) -> bool:
    return "is ready." in part.output()
