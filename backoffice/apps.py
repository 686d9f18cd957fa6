from django.apps import AppConfig, apps
from django.contrib.admin.apps import SimpleAdminConfig
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import post_migrate


class SiteConfig(SimpleAdminConfig):
    """No autodiscovery: django-otp's own admin would show every second factor's secret."""

    default_site = "backoffice.site.BackOffice"


class BackOfficeConfig(AppConfig):
    name = "backoffice"

    def ready(self) -> None:
        from backoffice.access.roles import create_roles
        from backoffice.access.sessions import stamp_session

        user_logged_in.connect(stamp_session)
        # Django has made the other apps' permissions by the time that it gets to this one.
        post_migrate.connect(create_roles, sender=apps.get_app_config("otp_totp"))
