"""Settings, all from the environment or a `.env` file in the working folder."""

from pathlib import Path
from urllib.parse import urlsplit

from config.accounts import read_accounts
from config.environment import load_environment

BASE_DIR = Path(__file__).resolve().parent.parent
env = load_environment()

SECRET_KEY = env.str("SECRET_KEY")
DEBUG = env.bool("DEBUG", False)
REDIS_URL = env.str("REDIS_URL")

# Set by `payonce up` alone.
PAYONCE_SANDBOX = env.bool("PAYONCE_SANDBOX", False)
PAYONCE_PUBLIC_URL = env.str("PAYONCE_PUBLIC_URL").rstrip("/")
PAYONCE_FALLBACK_EMAIL = env.str("PAYONCE_FALLBACK_EMAIL", "")
PAYONCE_METRICS_TOKEN = env.str("PAYONCE_METRICS_TOKEN", "")
PAYONCE_LEASE_SECONDS = env.float("PAYONCE_LEASE_SECONDS", 60)
PAYONCE_SWEEP_SECONDS = env.float("PAYONCE_SWEEP_SECONDS", 10)
PAYONCE_LIST_LAG_SECONDS = env.float("PAYONCE_LIST_LAG_SECONDS", 40)
PAYONCE_DESTINATION_WAIT_HOURS = env.float("PAYONCE_DESTINATION_WAIT_HOURS", 24)
PAYONCE_API_KEY_REQUESTS_PER_MINUTE = env.int("PAYONCE_API_KEY_REQUESTS_PER_MINUTE", 60_000)
PAYONCE_CLIENT_TOKEN_REQUESTS_PER_MINUTE = env.int("PAYONCE_CLIENT_TOKEN_REQUESTS_PER_MINUTE", 300)

IDEMPOTENCY_LEASE_SECONDS = PAYONCE_LEASE_SECONDS
IDEMPOTENCY_SWEEP_SECONDS = PAYONCE_SWEEP_SECONDS
IDEMPOTENCY_STOP_WAITING = "payments.providers.threads.threads_are_short"
IDEMPOTENCY_OBSERVER = "config.monitoring.figures.observe_request"

PAYONCE_SENDS_EMAIL = PAYONCE_SANDBOX or "EMAIL_URL" in env
if "EMAIL_URL" in env:
    vars().update(env.email_url_config(env.str("EMAIL_URL")))
elif PAYONCE_SANDBOX:
    EMAIL_BACKEND = "config.monitoring.logs.LoggedEmails"
DEFAULT_FROM_EMAIL = env.str(
    "PAYONCE_EMAIL_FROM", f"payonce@{urlsplit(PAYONCE_PUBLIC_URL).hostname}"
)
PAYONCE_EMAIL_LANGUAGES = (
    env.str("PAYONCE_EMAIL_LANGUAGES", "en,fr").lower().replace(",", " ").split()
)
# A silent mail server must not hold a worker's thread.
EMAIL_TIMEOUT = min(10, PAYONCE_LEASE_SECONDS / 2)

# An account without a key is off. Webhook secrets are comma-separated, for rotation.
PAYONCE_PROVIDERS = read_accounts()

# Probes and proxies send any Host. That is safe: the links we hand out use PAYONCE_PUBLIC_URL.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PAYONCE_PUBLIC_URL.lower()]
if PAYONCE_PUBLIC_URL.startswith("https://"):
    # No redirect to HTTPS here: it would break health checks, and is the proxy's job.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True

ROOT_URLCONF = "config.urls"
APPEND_SLASH = False
WSGI_APPLICATION = "config.wsgi.application"

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "backoffice.apps.SiteConfig",
    # Before Django's own apps, so that its commands stand in for theirs.
    "backoffice.apps.BackOfficeConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pgtrigger",
    "config",
    "idempotency",
    "payments",
    "payments.page",
    "webhooks",
    "django_otp",
    "django_otp.plugins.otp_totp",
]

MIDDLEWARE = [
    "config.monitoring.logs.request_ids",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "payments.api.headers.api_headers",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "backoffice.middleware.staff_language",
    # These three load nothing until a view asks, and only the back-office's views do.
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "backoffice.middleware.staff_sessions",
    "backoffice.middleware.ignore_staff_request_keys",
    "idempotency.middleware.IdempotencyMiddleware",
]

# A webhook's limit. The API's own is lower.
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "payments.api.schema.ApiSchema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "PayOnce",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "POSTPROCESSING_HOOKS": [
        "payments.api.schema.refuse_unknown_fields",
        "payments.api.reference.document.describe_api",
    ],
    # A docstring is written for the code's readers, and a list of choices describes nothing.
    "DISABLE_DOCSTRING_DESCRIPTIONS": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

DATABASES = {
    "default": {
        **env.database("DATABASE_URL"),
        "ENGINE": "config.postgres",
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }
}
# With PostgreSQL out of reach, answer 503 promptly rather than hold a thread. A machine that has
# vanished closes no connection, and TCP by itself would take a quarter of an hour to notice.
DATABASES["default"]["OPTIONS"] = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    **DATABASES["default"].get("OPTIONS", {}),
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "config.monitoring.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Naming a logger takes its own handlers away, so that each line is written once, as JSON.
        "gunicorn.error": {"propagate": True},
        **{
            name: {"level": "WARNING"}
            for name in ("celery", "django", "httpcore", "httpx", "kombu", "stripe")
        },
    },
}

STATIC_URL = "/static/"
# Served straight from the installed packages: there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("fr", "Français")]
LOCALE_PATHS = [BASE_DIR / "backoffice" / "locale"]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
# Django's own zone stays UTC: the API's times and the nightly schedule follow it.
TIME_ZONE = "UTC"
PAYONCE_TIME_ZONE = env.str("PAYONCE_TIME_ZONE", "UTC")
USE_TZ = True

UNFOLD = {
    "SITE_TITLE": "PayOnce",
    "SITE_HEADER": "PayOnce",
    "SITE_SYMBOL": "payments",
    "SITE_URL": None,
    "STYLES": [f"{STATIC_URL}backoffice/pages.css"],
    "SCRIPTS": [f"{STATIC_URL}backoffice/pages.js"],
    "LOGIN": {"form": "backoffice.access.passwords.SignInForm"},
    "DASHBOARD_CALLBACK": "backoffice.pages.home.dashboard",
    "ENVIRONMENT": "backoffice.navigation.environment",
    "SIDEBAR": {"navigation": "backoffice.navigation.sidebar"},
}

# Only a clear no turns it off, so that a slip of the keyboard does not.
PAYONCE_SECOND_FACTOR = env.str(
    "PAYONCE_SECOND_FACTOR", "off" if PAYONCE_SANDBOX else "on"
).lower() not in ("off", "false", "no", "0")
OTP_TOTP_ISSUER = "PayOnce"
# The back-office counts wrong codes itself. django-otp's own delay would also refuse right ones.
OTP_TOTP_THROTTLE_FACTOR = 0
LOGIN_URL, LOGIN_REDIRECT_URL = "admin:login", "admin:index"
SESSION_COOKIE_AGE = 12 * 3600
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
