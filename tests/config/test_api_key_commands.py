from io import StringIO

import pytest
from django.core.management import call_command

from payments.models import ApiKey, History, Merchant
from payments.services.actions.api_keys import create_api_key, revoke_api_key


@pytest.mark.django_db
def test_the_command_line_leaves_the_history_lines_that_the_back_office_does():
    call_command("create_api_key", "--merchant", "Boutique", stdout=StringIO())
    key = ApiKey.objects.get()
    call_command("revoke_api_key", "--merchant", "Boutique", key.last_four, stdout=StringIO())

    assert list(History.objects.order_by("id").values_list("what", "subject_id", "source")) == [
        ("staff.create_merchant", f"merchant:{key.merchant_id}", "command line"),
        ("staff.create_api_key", f"merchant:{key.merchant_id}", "command line"),
        ("staff.revoke_api_key", f"api_key:{key.pk}", "command line"),
    ]


@pytest.mark.django_db
def test_a_key_revoked_twice_has_one_line_for_it():
    key, _ = create_api_key(Merchant.objects.create(name="Boutique"))
    revoke_api_key(key, by="ama", reason="Leaked")
    revoke_api_key(key, by="kofi")

    line = History.objects.get(what="staff.revoke_api_key")
    assert (line.source, line.detail) == ("ama", "Leaked")
