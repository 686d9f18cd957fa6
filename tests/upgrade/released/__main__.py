"""Fill the database, and write the record to the file that the argument names."""

import json
import sys
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

TOPICS = ["orders", "refunds", "payouts", "derived", "webhooks", "staff"]


def main(record_file):
    django.setup()
    assert Path.cwd() == settings.BASE_DIR, "An installed PayOnce was imported, not the release."
    call_command("migrate", verbosity=0)

    from sandbox.providers.client import Sandbox
    from tests.upgrade.released import recording, situations
    from tests.upgrade.released.shop import RecordingShop

    for topic in TOPICS:
        import_module(f"{__package__}.{topic}")
    with Sandbox(settings.ADDRESSES["fakes"]) as sandbox:
        shop = RecordingShop(sandbox)
        record = recording.record(shop, situations.make_all(shop))
    Path(record_file).write_text(json.dumps(record))


main(sys.argv[1])
