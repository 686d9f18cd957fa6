from importlib import import_module
from pkgutil import walk_packages

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class PaymentsConfig(AppConfig):
    name = "payments"
    verbose_name = _("Payments")

    def ready(self) -> None:
        import_module("payments.checks")
        # Any process may have to show a stored sentence that only another one says.
        services = import_module("payments.services")
        for module in walk_packages(services.__path__, "payments.services."):
            import_module(module.name)
