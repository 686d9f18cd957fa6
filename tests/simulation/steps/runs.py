"""Payout runs: on the request of the shop or of finance, and on a schedule."""

from functools import partial

from payments.models import PayoutRun
from payments.services.actions.runs import making, schedules
from tests.simulation.audit.evidence import HOUR, SERVICE
from tests.simulation.stage import Stage


def start_run(stage: Stage, by: str = "api", minimum: int = 0) -> bool:
    own = f"run {len(stage.shop.journal)}"

    def start() -> str:
        reference = own if by == "api" else making.staff_run_reference(stage.merchant, "XOF")
        terms = {"reference": reference, "currency": "XOF", "minimum": minimum, "source": by}
        request = partial(making.start_run, stage.merchant, **terms)
        sentence = f"The {_who(by)} starts the run '{reference}', with a minimum of {minimum}"
        run_id = stage.ask(sentence, request).value[0].id
        stage.chronicle.names[run_id] = f"the run '{reference}'"
        stage.chronicle.setting(run_id, "asked_by", by)
        return run_id

    stage.remember(start(), start)
    return True


def retry_run(stage: Stage, by: str = "api") -> bool:
    """The failures of the latest run."""
    if (run := PayoutRun.objects.order_by("created_at").last()) is None:
        return False
    sentence = f"The {_who(by)} retries the run '{run.reference}'"
    if is_done := stage.ask(sentence, partial(making.retry_run, run, by)).value:
        stage.chronicle.setting(run.id, "retried_by", by)
        stage.remember(run.id, partial(retry_run, stage, by))
    return bool(is_done)


def schedule_runs(stage: Stage, by: str) -> bool:
    """Every day, from the next full hour on."""
    hour = int(stage.clock.now() // HOUR + 1) % 24
    terms = {"frequency": "daily", "day": 1, "hour": hour, "source": by}
    request = partial(schedules.set_schedule, stage.merchant, "XOF", **terms)
    stage.ask(f"The {by} schedules a daily run at {hour}:00", request)
    stage.chronicle.setting(SERVICE, "run_hour", hour)
    stage.chronicle.setting(SERVICE, "scheduled_by", by)
    return True


def _who(by: str) -> str:
    return "shop" if by == "api" else by


STEPS = (start_run, retry_run, schedule_runs)
