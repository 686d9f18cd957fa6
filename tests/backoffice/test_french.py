import io
import re
from importlib import import_module
from pathlib import Path

from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.utils.translation.template import templatize

from payments import sentences
from tests.backoffice.situations import payment_of
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import expect

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "backoffice/locale/fr/LC_MESSAGES"
SOURCES = (
    *("backoffice/**/*.py", "payments/**/*.py", "webhooks/**/*.py"),
    *(
        "config/errors.py",
        "config/outage.py",
        "templates/admin/*.html",
        "templates/backoffice/*.html",
    ),
)
# These are in the payment page's catalogue.
ELSEWHERE = (ROOT / "payments/page", ROOT / "payments/apps.py")
KEYWORDS = DEFAULT_KEYWORDS | {"gettext_lazy": None, "gettext_noop": None}
KEYWORDS |= dict.fromkeys(["pgettext_lazy", "Sentence"], ((1, "c"), 2))
# Unfold has no French of its own.
UNFOLD = {"Welcome back to", "Light", "Dark", "System", "Type to search", "True", "False"}
UNFOLD |= {"After you've created a user, you’ll be able to edit more user options."}


def wanted():
    found = {(None, message) for message in UNFOLD}
    for path in (path for pattern in SOURCES for path in ROOT.glob(pattern)):
        if any(map(path.is_relative_to, ELSEWHERE)):
            continue
        text = path.read_text()
        if path.suffix == ".html":
            text = "\n".join(re.findall(r"""gettext\(u(?:'.*?'|".*?")\)""", templatize(text)))
        for _, message, _, context in extract("python", io.BytesIO(text.encode()), KEYWORDS):
            found.add((context, message))
    return found


def translations(read, name):
    with (CATALOGUE / name).open("rb") as file:
        messages = [message for message in read(file) if message.id]
    assert not [message.id for message in messages if message.fuzzy]
    return {(_text(message.context), message.id): message.string for message in messages}


def _text(context):
    return context.decode() if isinstance(context, bytes) else context


def test_the_catalogue_is_complete_and_has_nothing_left_over():
    french = translations(read_po, "django.po")
    assert set(french) == wanted()
    for (_, english), text in french.items():
        assert text, english
        assert set(re.findall(r"%\S\w*", text)) == set(re.findall(r"%\S\w*", english)), english


def test_the_compiled_catalogue_is_current():
    """Compile it with `pybabel compile -D django -d backoffice/locale`."""
    assert translations(read_mo, "django.mo") == translations(read_po, "django.po")


def test_it_overrides_none_of_the_payment_pages_words():
    with (ROOT / "payments/page/locale/fr/LC_MESSAGES/django.po").open("rb") as file:
        theirs = {(message.context, message.id) for message in read_po(file)}
    assert theirs & wanted() == set()


def test_every_sentence_has_french_wherever_it_is_declared():
    import_module("config.urls")
    declared = {(each.code, each.english) for each in sentences._DECLARED.values()}
    declared = {(code, english) for code, english in declared if not code.startswith("test.")}
    assert declared - set(translations(read_po, "django.po")) == set()


def test_a_french_browser_gets_french_pages_and_the_api_stays_english(shop):
    finance, order = Staff("finance", language="fr-SN"), shop.paid_order()
    page = finance.read(page_of("order", order["id"]))
    for words in ("Payée une seule fois", "Argent reçu", "25 000 F CFA", "Commandes"):
        assert words in page
    refund = page_of("payment", payment_of(order), "refund")
    assert "dépasse ce qui reste à rembourser" in finance.act(refund, amount="30 000")
    assert "required" in str(expect(shop.post("orders", {}), 400))


def test_the_switch_overrides_the_browser(viewer):
    viewer.client.post("/admin/language/", {"language": "fr"})
    assert "Clés bloquées" in viewer.read("/admin/")
