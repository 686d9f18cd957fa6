import os
from collections.abc import Iterable
from io import BytesIO, StringIO
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

from config.collector import collect_less

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
_django = get_wsgi_application()
# Unsafe settings stop any WSGI server, not only `payonce web`.
call_command("check", stdout=StringIO())

from config.monitoring import logs, totals  # noqa: E402 (models need Django set up)
from payments.checks import claim_database  # noqa: E402

logs.log_as_a_server()
claim_database()
collect_less()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    totals.keep_saving()
    # Django reads a chunked body as empty, which would turn a part capture into a full one.
    if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ.update({"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))})
    return _django(environ, start_response)
