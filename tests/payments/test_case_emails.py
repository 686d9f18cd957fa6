import email
import email.policy
import socketserver
import threading
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F

from payments.models import Case, Payment
from payments.services.apply.orders import describe
from payments.services.base.case_emails import email_new_cases
from payments.services.base.cases import open_case
from tests.support.shop import at_once

pytestmark = pytest.mark.django_db(transaction=True)


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        if self.server.mood == "silent":
            self.rfile.read()
            return
        self.wfile.write(b"220 ready\r\n")
        for command in self.rfile:
            if command.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.inbox.append(email.message_from_bytes(data, policy=email.policy.SMTP))
                if self.server.mood == "hangs up":
                    return
            self.wfile.write(
                b"221 bye\r\n" if command.upper().startswith(b"QUIT") else b"250 ok\r\n"
            )


@pytest.fixture
def mail(settings):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.inbox, server.mood = [], "fine"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.PAYONCE_SENDS_EMAIL = True
        User.objects.create(username="operator", email="operator@example.com", is_staff=True)
        yield server
        server.shutdown()


def new_case(subject="ref_1", detail="Check the refund."):
    open_case(Case.Kind.UNKNOWN_OUTCOME, subject, detail, order_id=None)
    return Case.objects.get(subject_id=subject)


def waiting():
    return Case.objects.filter(emailed_at=None).count()


def test_a_case_is_emailed_once_to_active_staff_however_many_sweeps_overlap(mail):
    User.objects.create(username="left", email="left@example.com", is_staff=True, is_active=False)
    User.objects.create(username="outsider", email="outsider@example.com")
    User.objects.create(username="typo", email="typo@\nexample.com", is_staff=True)
    case = new_case(detail="Reçu\r\nBcc: other@example.com")
    at_once(*[email_new_cases] * 4)
    email_new_cases()
    [message] = mail.inbox
    assert (message["To"], message["Bcc"]) == ("operator@example.com", None)
    assert message["Subject"] == (
        f"[PayOnce] Case {case.id}: Unknown outcome / Dossier {case.id} : Issue inconnue"
    )
    assert "Reçu" in message.get_content()
    assert f"/admin/payments/case/{case.id}/change/" in message.get_content()
    assert waiting() == 0


@pytest.mark.parametrize("languages", [["en", "fr"], ["fr"], ["en"]])
def test_a_case_is_told_in_each_of_the_installations_languages(mail, settings, languages):
    assert settings.PAYONCE_EMAIL_LANGUAGES == ["en", "fr"]
    settings.PAYONCE_EMAIL_LANGUAGES = languages
    payment = Payment(amount=1999, currency="EUR", provider="stripe", provider_id="pi_1")
    new_case(detail=describe(payment))
    email_new_cases()
    [message] = mail.inbox
    text = " ".join(f"{message['Subject']} {message.get_content()}".split())
    words = {
        "en": ["Unknown outcome", "€19.99 at Stripe", "About: ref_1"],
        "fr": ["Issue inconnue", "19,99 € chez Stripe", "Objet : ref_1"],
    }
    assert {code: [each in text for each in words[code]] for code in words} == {
        code: [code in languages] * 3 for code in words
    }


def test_an_email_whose_answer_was_lost_goes_again_under_the_same_message_id(mail):
    new_case()
    mail.mood = "hangs up"
    email_new_cases()
    assert waiting() == 1
    mail.mood = "fine"
    new_case("ref_2")
    email_new_cases()
    first, again, other = (message["Message-ID"] for message in mail.inbox)
    assert first == again != other


def test_a_silent_mail_server_is_given_up_on(mail, settings):
    assert settings.EMAIL_TIMEOUT == 10
    settings.EMAIL_TIMEOUT, mail.mood = 0.2, "silent"
    new_case()
    email_new_cases()
    assert waiting() == 1


def test_cases_wait_while_there_is_no_mail_server_or_nobody_to_tell(mail, settings):
    new_case()
    settings.PAYONCE_SENDS_EMAIL = False
    email_new_cases()
    settings.PAYONCE_SENDS_EMAIL = True
    User.objects.update(email="")
    email_new_cases()
    assert (mail.inbox, waiting()) == ([], 1)


def test_thousands_of_cases_make_one_email_and_then_a_quiet_time(mail):
    Case.objects.bulk_create(
        Case(kind=Case.Kind.DIFFERENCE, subject_id=f"wave:{number}") for number in range(3000)
    )
    email_new_cases()
    new_case()
    email_new_cases()
    assert [message["Subject"] for message in mail.inbox] == [
        "[PayOnce] 3000 new cases / 3000 nouveaux dossiers"
    ]
    assert "Reconciliation difference: 3000" in mail.inbox[0].get_content()
    Case.objects.update(emailed_at=F("emailed_at") - timedelta(minutes=16))
    email_new_cases()
    assert (len(mail.inbox), waiting()) == (2, 0)
