from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules

from idempotency.checks import check_setup


class IdempotencyConfig(AppConfig):
    name = "idempotency"
    verbose_name = "Request keys"

    def ready(self) -> None:
        checks.register(check_setup)
        post_migrate.connect(_create_function_without_migrations, sender=self)
        # A worker or a command imports no view, yet must find every finisher and presenter.
        autodiscover_modules("finishers")


def _create_function_without_migrations(using: str, **kwargs: Any) -> None:
    """Where a site's tests turn migrations off, Django makes only the table."""
    modules = settings.MIGRATION_MODULES
    if using == DEFAULT_DB_ALIAS and "idempotency" in modules and modules["idempotency"] is None:
        with connection.cursor() as cursor:
            cursor.execute(import_module("idempotency.migrations.0003_try_key_function").CREATE)
