"""The file that `--save` writes."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from config.provider_check.run import Run
from config.provider_check.terminal import Stop
from config.provider_check.transcript import Transcript
from payments.models import Order
from payments.providers.recording import listening
from webhooks.models import InboundDelivery


@contextmanager
def saving(run: Run, path: Path) -> Iterator[None]:
    """It is opened before any money moves, and written however the check ends."""
    try:
        file = open(path, "w", encoding="utf-8", opener=_private)  # noqa: SIM115
    except OSError as error:
        raise Stop(f"--save: {path} cannot be written ({error.strerror}).") from None
    transcript = Transcript()
    with file, listening(transcript.add):
        try:
            yield
        finally:
            json.dump(_contents(run, transcript), file, ensure_ascii=False, indent=1)
            run.terminal.say(f"The exchanges are in {path}.")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _contents(run: Run, transcript: Transcript) -> dict[str, object]:
    orders = Order.objects.filter(merchant=run.merchant, reference__startswith=run.reference)
    webhooks = InboundDelivery.objects.filter(order__in=orders).order_by("id")
    return {
        "payonce": version("payonce"),
        "provider": run.provider.rules.title,
        "live": run.provider.live,
        "currency": run.plan.currency,
        "began_at": run.began_at.isoformat(),
        # Not the evidence, which can quote the provider.
        "verdicts": {name: finding.verdict for name, finding in run.report.findings.items()},
        "exchanges": transcript.exchanges,
        "webhooks": [transcript.body(each.body.encode()) for each in webhooks],
    }
