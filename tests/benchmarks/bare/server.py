"""The bare view, under the gunicorn settings of `payonce web`."""

import sys

from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connections

from config.gunicorn import WebServer
from config.management.commands.web import Command


class BareServer(WebServer):
    def load(self):
        application = get_wsgi_application()
        call_command("migrate", run_syncdb=True, verbosity=0)
        connections.close_all()
        return application


if __name__ == "__main__":
    options = Command().create_parser("bare", "web").parse_args(sys.argv[1:])
    BareServer(bind=options.bind, workers=options.workers, threads=options.threads).run()
