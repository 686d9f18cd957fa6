from importlib import import_module

from django.apps import AppConfig


class ServiceConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Every process publishes wake-ups, so every process needs the configured Celery app.
        import_module("config.celery")
        import_module("config.checks")
        import_module("config.monitoring.celery_hooks")
