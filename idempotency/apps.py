from django.apps import AppConfig
from django.core import checks
from django.utils.module_loading import autodiscover_modules

from idempotency.checks import check_setup


class IdempotencyConfig(AppConfig):
    name = "idempotency"
    verbose_name = "Request keys"

    def ready(self) -> None:
        checks.register(check_setup)
        # A worker or a command imports no view, yet must find every finisher and presenter.
        autodiscover_modules("finishers")
