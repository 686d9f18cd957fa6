from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from config.gunicorn import WebServer
from config.management.arguments import count


class Command(BaseCommand):
    help = "Serve the API, the webhooks, the payment page and the back-office."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", help="default: %(default)s")
        parser.add_argument("--workers", type=count, default=2, help="processes (default: 2)")
        parser.add_argument(
            "--threads",
            type=count,
            default=16,
            help="in each, and at least 4 are run (default: 16)",
        )

    def handle(self, *args: Any, bind: str, workers: int, threads: int, **options: Any) -> None:
        WebServer(bind=bind, workers=workers, threads=threads).run()
