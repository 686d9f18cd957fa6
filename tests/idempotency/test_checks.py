from idempotency.checks import MIDDLEWARE, check_setup

CSRF = "django.middleware.csrf.CsrfViewMiddleware"


def test_middleware_that_would_be_skipped_is_caught_at_start_up(settings):
    settings.MIDDLEWARE = [CSRF, MIDDLEWARE]
    assert check_setup() == []
    settings.MIDDLEWARE = [MIDDLEWARE, CSRF]
    assert [error.id for error in check_setup()] == ["idempotency.E002"]


def test_lease_of_zero_is_caught_at_start_up(settings):
    settings.IDEMPOTENCY_LEASE_SECONDS = 0
    assert [error.id for error in check_setup()] == ["idempotency.E003"]
