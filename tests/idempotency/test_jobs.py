from datetime import UTC, date, datetime

import pytest
from django.db import transaction

from idempotency.jobs import JobInProgress, job_key, once
from idempotency.models import RequestKey
from tests.idempotency.calls import Gate
from tests.idempotency.shop import write, writes

pytestmark = pytest.mark.usefixtures("script")


@once("test.report", source="cron")
def report(day, shop="main"):
    return {"id": write()}


def test_redelivered_job_writes_once_and_returns_the_first_result():
    day = date(2030, 1, 1)
    assert report(day) == report(day=day) == report(shop="main", day=day)
    key = RequestKey.objects.get()
    assert (writes(), key.source, key.endpoint) == (1, "cron", "test.report")


def test_other_arguments_or_another_name_are_another_job():
    for microsecond in (1, 2):
        report(datetime(2030, 1, 1, microsecond=microsecond, tzinfo=UTC))
    report(1), report("1"), once("test.other", source="cron")(report.__wrapped__)(1)
    assert writes() == 5


def test_failed_job_leaves_nothing_and_its_retry_has_the_same_outside_key():
    sent = []

    @once("test.email")
    def email(case):
        write()
        sent.append(job_key("message-id"))
        if len(sent) == 1:
            raise ConnectionError

    with pytest.raises(ConnectionError):
        email(1)
    assert writes() == 0
    email(1), email(1), email(2)
    assert (writes(), [key == sent[0] for key in sent]) == (2, [True, True, False])


def test_failed_job_does_not_doom_the_transaction_around_it():
    with transaction.atomic():
        with pytest.raises(ZeroDivisionError):
            once("test.failing")(lambda: write() and 1 / 0)()
        report(1)
    assert writes() == 1


def test_job_that_is_running_elsewhere_is_not_run_again(start, settings):
    settings.IDEMPOTENCY_WAIT_SECONDS = 0.02
    gate = Gate(write)
    job = once("test.slow")(lambda: gate())
    first = start(job)
    gate.wait()
    with pytest.raises(JobInProgress):
        job()
    gate.open()
    assert (first.result(), writes()) == (job(), 1)


def test_argument_with_no_stable_form_is_refused():
    with pytest.raises(TypeError, match="cannot be keyed by object values"):
        report(object())
