import time
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from config.management.commands import doctor


@pytest.mark.django_db
def test_doctor_notices_a_wrong_clock_and_that_no_provider_is_on(settings, monkeypatch):
    settings.PAYONCE_PROVIDERS = {}
    monkeypatch.setattr(doctor, "time", SimpleNamespace(time=lambda: time.time() - 600))
    monkeypatch.setattr(doctor, "WORKER_REPLY_SECONDS", 0.1)
    output = StringIO()
    with pytest.raises(CommandError, match="To mend: clock, workers, beat, providers"):
        call_command("doctor", stdout=output)
    assert "NTP" in output.getvalue()
    assert "Start `payonce beat`" in output.getvalue()


@pytest.mark.django_db
def test_doctor_tries_the_client_of_the_rate_limits_too(settings, tmp_path):
    settings.REDIS_URL = f"redis+socket://{tmp_path}/missing.sock"
    settings.PAYONCE_PROVIDERS = {}
    with pytest.raises(CommandError, match="To mend: broker, providers"):
        call_command("doctor", stdout=StringIO())
