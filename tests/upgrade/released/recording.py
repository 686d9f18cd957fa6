"""What the release says of the full database, for today's code to be compared with."""

import io
import json

from django.apps import apps
from django.contrib import admin
from django.core.management import call_command
from django.urls import reverse

from tests.support.shop import Shop, expect

OUR_APPS = ["config", "idempotency", "payments", "webhooks"]
# A page takes long to open, so one row stands for all that agree in these columns.
TELLING_COLUMNS = {
    "order": ["status", "cases__kind", "refunds__origin", "payouts__status"],
    "payment": ["role", "status"],
    "refund": ["origin", "status"],
    "payout": ["origin", "status"],
    "seller": ["payouts"],
    "operation": ["kind", "status"],
    "case": ["kind", "closed_by"],
    "posting": ["lines__kind"],
    "event": ["type"],
    "requestkey": ["state", "status", "finisher"],
    "inbounddelivery": ["status"],
    "outbounddelivery": ["status"],
}


def record(shop, situations):
    call_command("verify_books", stdout=io.StringIO())
    cases = io.StringIO()
    call_command("cases", "--json", stdout=cases)
    return {
        "token": shop.token,
        "next_number": next(shop._numbers),
        "situations": situations,
        "reads": dict(_reads(shop)),
        "replays": [_replay(shop, request) for request in shop.requests],
        "cases": json.loads(cases.getvalue()),
        "ledger": shop.ledger(),
        "pages": list(_pages()),
        "messages": list(dict.fromkeys(shop.messages)),
        "rows": {
            model._meta.db_table: model.objects.count()
            for app in OUR_APPS
            for model in apps.get_app_config(app).get_models()
        },
    }


def _reads(shop):
    def read(path):
        answer = expect(shop.get(path), 200)
        assert not answer.get("next"), f"{path} no longer fits on one page."
        return answer

    yield "events?limit=500", read("events?limit=500")
    for kind in ("orders", "refunds", "sellers", "payouts", "webhook-endpoints"):
        yield f"{kind}?limit=500", (listed := read(f"{kind}?limit=500"))
        for thing in listed["results"]:
            yield (path := f"{kind}/{thing['id']}"), read(path)
            if kind == "webhook-endpoints":
                yield f"{path}/deliveries", read(f"{path}/deliveries")


def _replay(shop, request):
    response = Shop.post(shop, **request)
    assert response["Idempotent-Replayed"] == "true"
    return {"request": request, "status": response.status_code, "body": response.json()}


def _pages():
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        rows = model.objects.values_list("pk", *TELLING_COLUMNS.get(model._meta.model_name, ["pk"]))
        chosen = {tuple(columns): pk for pk, *columns in rows}
        yield reverse(f"{name}_changelist")
        yield from (reverse(f"{name}_change", args=[pk]) for pk in set(chosen.values()))
