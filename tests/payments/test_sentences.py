"""A sentence is stored as a code and values, and is written when it is read."""

import ast
import json
import re
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone, translation

from payments import sentences
from payments.models import Case, Refund
from payments.providers.facts import RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.reasons import Failure, WaitingFor
from payments.sentences import Sentence, from_column, in_words, label, money, to_column
from payments.services.apply import describe_transfer
from payments.services.base.errors import why_unavailable
from payments.services.sync.differences import UNKNOWN, UNLISTED, disagreement
from payments.states import OperationStatus, OrderStatus, TransferStatus
from tests.payments.books.reading import succeeds

ROOT = Path(__file__).parents[2]


def said(code, **values):
    return sentences._DECLARED[code](**values)


def read(text, language):
    with translation.override(language):
        return " ".join(in_words(text).split())


def refund():
    return Refund(amount=500_050, currency="NGN", provider="paystack", status="succeeded")


def failure():
    cause = label("failure", Failure.WITHDRAWN)
    return said("transfer.failed", transfer=describe_transfer(refund()), cause=cause)


def column(case):
    with connection.cursor() as cursor:
        cursor.execute("SELECT detail FROM payments_case WHERE id = %s", [case.id])
        return cursor.fetchone()[0]


def test_one_stored_case_reads_in_each_language_and_commands_keep_their_english(db):
    with translation.override("fr"):
        Case.objects.create(kind="failed_refund", subject_id="ref_1", detail=failure())
    case = Case.objects.get()
    transfer = json.loads(column(case))["values"]["transfer"]
    assert transfer["values"]["amount"] == {"amount": 500_050, "currency": "NGN"}
    assert read(case.detail, "fr") == (
        "Le remboursement de 5 000,50 NGN chez Paystack a échoué : "
        "l’équipe l’a retiré avant son envoi."
    )
    assert read(case.detail, "en") == (
        "The refund of NGN5,000.50 at Paystack failed: staff withdrew it before it was sent."
    )
    [listed] = json.loads(succeeds("cases", "--json"))
    assert listed["detail"] == "The refund of NGN5,000.50 at paystack failed: withdrawn."

    case.save()
    assert Case.objects.values_list("detail", flat=True).get().parts == failure().parts


def test_a_time_is_in_the_readers_zone_and_in_utc_for_commands():
    restored = said("recovery.restored", time=datetime(2026, 8, 31, 23, 30, tzinfo=UTC))
    assert "after 2026-08-31 23:30 UTC." in restored
    with timezone.override("Africa/Lagos"):
        assert "after 1 Sep 2026, 00:30:00 WAT." in read(restored, "en")
        assert "2026, 00:30:00 WAT." in read(restored, "fr")


def test_rewording_a_sentence_rewords_the_rows_that_are_stored(monkeypatch):
    stored = to_column(failure())
    reworded = object.__new__(Sentence)
    vars(reworded).update(code="transfer.failed", english="%(transfer)s did not go through.")
    monkeypatch.setitem(sentences._DECLARED, "transfer.failed", reworded)
    assert read(from_column(stored), "en").endswith("at Paystack did not go through.")


def test_two_sentences_cannot_share_a_code():
    with pytest.raises(ValueError, match=r"transfer\.failed"):
        Sentence("transfer.failed", "Something else")


@pytest.mark.parametrize(
    "damage",
    [
        {"sentence": "of.a_later_release"},
        {"sentence": ["no", "code"]},
        {"values": {}},
        {"values": None},
        {"values": {"transfer": {"amount": "much", "currency": None}, "cause": ""}},
        {"values": {"transfer": {"time": "never"}, "cause": ""}},
        {"values": {"transfer": {"of": "a later release"}, "cause": ""}},
    ],
)
def test_a_sentence_that_cannot_be_written_shows_the_english_that_was_stored(damage):
    assert read(from_column(json.dumps(failure().parts | damage)), "fr") == failure()


def test_a_missing_value_does_not_stop_what_is_being_recorded():
    assert read(said("dispute.ended"), "fr") == "The dispute is ?."


@pytest.mark.parametrize("old", ["5% of %(this)s was {kept}", '{"sentence": cut short', ""])
def test_text_that_the_release_stored_shows_as_it_is(db, old):
    case = Case.objects.create(kind="surplus", subject_id="pay_1")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE payments_case SET detail = %s", [old])
    case.refresh_from_db()
    assert (read(case.detail, "fr"), case.detail) == (old, old)


def test_what_a_person_types_never_passes_for_a_sentence():
    for typed in (to_column(failure()), '{"sentence": ', '{"sentence": 1}', "100% «sûr»"):
        with translation.override("fr"):
            assert in_words(from_column(to_column(typed))) == typed


def test_an_adapters_error_is_framed_by_its_class_and_quoted():
    outage, refused = why_unavailable(Unavailable("HTTP 502")), LookUpNotAllowed("No list")
    assert outage == "HTTP 502"
    assert read(outage, "fr") == "Le prestataire n’a donné aucune réponse fiable (« HTTP 502 »)."
    assert "cette consultation chez le prestataire (« No" in read(why_unavailable(refused), "fr")
    assert read(label("failure", "a_providers_own"), "fr") == "« a_providers_own »"


@pytest.mark.parametrize(
    ("family", "codes"),
    [
        ("failure", Failure),
        ("waiting", WaitingFor),
        ("status", [*OrderStatus, *TransferStatus, *OperationStatus]),
    ],
)
def test_each_of_our_codes_has_words(family, codes):
    assert [code for code in codes if f"{family}.{code}" not in sentences._DECLARED] == []


def test_a_difference_keeps_the_name_under_which_the_release_stored_its_case():
    theirs = {"id": "1", "marker": "", "payment_id": "2", "currency": "NGN"}
    found = disagreement(refund(), RefundFact(status="failed", amount=100, **theirs))
    assert [each.matter for each in (found, UNKNOWN, UNLISTED)] == [
        "shows NGN1.00, failed",
        "does not know it",
        "does not list it",
    ]
    assert found.words.parts["values"]["amount"] == money(100, "NGN")


def calls_in_the_services():
    for path in ROOT.glob("payments/services/**/*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                yield f"{path.name}:{node.lineno}", node, vars(import_module(name))


def test_each_sentence_is_given_the_values_that_it_names():
    checked = 0
    for where, call, names in calls_in_the_services():
        sentence, given = names.get(call.func.id), {keyword.arg for keyword in call.keywords}
        if isinstance(sentence, Sentence) and None not in given:
            assert given == set(re.findall(r"%\((\w+)\)", sentence.english + sentence.plain)), where
            checked += 1
    assert checked > 100


def test_the_services_refuse_and_close_cases_with_sentences_and_never_with_bare_english():
    bare = []
    for where, call, _ in calls_in_the_services():
        texts = call.args[1:] if call.func.id in ("Refusal", "Invalid") else []
        texts += [keyword.value for keyword in call.keywords if keyword.arg == "resolution"]
        bare += [where for text in texts if isinstance(text, ast.Constant | ast.JoinedStr)]
    assert bare == []
