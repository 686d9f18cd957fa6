"""Does one chore or task of the service for each line of its input, and prints what that took."""

import json
import resource
import sys
import time
from datetime import timedelta

import django
from django.conf import settings
from django.utils import timezone

# A tenth of what `filling` makes.
EXPORTED = timedelta(days=5)


def main():
    django.setup()
    from django.contrib.auth.models import User
    from django.test import Client

    from config.celery import app
    from idempotency.upkeep import purge_keys
    from payments.models import Posting
    from payments.services.ledger.export import ledger_csv
    from webhooks.purging import purge_deliveries

    def export():
        end = Posting.objects.latest("booked_at").booked_at
        return sum(chunk.count(b"\n") for chunk in ledger_csv(end - EXPORTED, timezone.now(), "en"))

    def sign_in():
        browser = Client()
        browser.force_login(
            User.objects.get(username="admin"), settings.AUTHENTICATION_BACKENDS[-1]
        )
        return browser.cookies["sessionid"].value

    app.loader.import_default_modules()
    chores = {
        "export": export,
        "purge": lambda: purge_keys() + purge_deliveries(),
        "sign in": sign_in,
    }
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        chore = chores.get(name) or app.tasks[name]
        started = time.perf_counter()
        result = chore(*arguments)
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak / (1024**2 if sys.platform == "darwin" else 1024)
        print(json.dumps({"result": result, "seconds": seconds, "peak_mb": peak_mb}), flush=True)


if __name__ == "__main__":
    main()
