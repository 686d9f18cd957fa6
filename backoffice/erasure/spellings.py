"""Finding a name, an email address or a phone number in text, however it is spelt there."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import phonenumbers

from payments.models.erasure import ERASED
from payments.phones import dialable, without_separators

FEWEST_DIGITS = 6

# One character: as a URL (perhaps within a URL), JSON or HTML escapes it, or as it is.
_CHARACTER = re.compile(
    r"(?P<url>%(?:25)?[c-f][0-9a-f](?:%(?:25)?[89ab][0-9a-f])+|%(?:25)?[0-7][0-9a-f])"
    r"|\\+u(?P<json>[0-9a-f]{4})|(?P<space>\\+(?-i:[nrt]))|(?P<html>&#?\w{2,8};)|.",
    re.IGNORECASE | re.DOTALL,
)
# Not a part of a longer word, id, number or address.
_START, _END = r"(?<![\w@])(?<!\w-)", r"(?![\w@])(?!-\w)"
_BETWEEN_DIGITS = r"[\s.()/+-]{0,3}"


class Details:
    """What to erase. A phone without its country code counts only where `national` is set."""

    def __init__(
        self,
        emails: Iterable[str] = (),
        phones: Iterable[str] = (),
        names: Iterable[str] = (),
        *,
        national: bool = False,
    ) -> None:
        self.emails, self.phones, self.names = (
            set(each) - {""} for each in (emails, phones, names)
        )
        patterns = [
            *map(_email_pattern, self.emails),
            *(pattern for phone in self.phones for pattern in _phone_patterns(phone, national)),
            *filter(None, map(_name_pattern, self.names)),
        ]
        self._patterns = [re.compile(pattern) for pattern in patterns]

    def erase(self, text: str) -> str:
        """The text with `ERASED` for each of the details, and every other character as it was."""
        folded, spans = _fold(text)
        found = sorted(
            (spans[match.start()][0], spans[match.end() - 1][1])
            for pattern in self._patterns
            for match in pattern.finditer(folded)
            if match.lastgroup != "abroad"
        )
        kept, done = [], 0
        for start, end in found:
            if start >= done:
                kept += [text[done:start], ERASED]
            done = max(done, end)
        return "".join(kept) + text[done:]

    def are_in(self, text: str) -> bool:
        return self.erase(text) != text

    def name_parts(self) -> set[str]:
        return {word for name in self.names for word in words_of(name)}


def rough_pattern(contact: str) -> str:
    """For PostgreSQL: it matches every spelling of this email or phone, and a few other things."""
    if "@" in contact:
        return ".{1,40}".join(re.findall("[a-z0-9]+", contact.lower()))
    return r"([^0-9]|%(25)?[0-9a-f]{2}|\\u[0-9a-f]{4}){0,4}".join(contact[-FEWEST_DIGITS:])


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _fold(text)[0])


def _fold(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Unescaped, in lower case and without accents; and where each character of that came from."""
    folded: list[str] = []
    spans: list[tuple[int, int]] = []
    for match in _CHARACTER.finditer(text):
        for character in unicodedata.normalize("NFKD", _unescaped(match).casefold()):
            category = unicodedata.category(character)
            if category not in ("Mn", "Cf"):
                folded.append("-" if category == "Pd" else character.replace("’", "'"))
                spans.append(match.span())
            elif category == "Mn" and spans:
                spans[-1] = (spans[-1][0], match.end())
    return "".join(folded), spans


def _unescaped(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "url":
            return unquote(unquote(match[0]))
        case "json":
            return chr(int(match["json"], 16))
        case "space":
            return " "
        case "html":
            return html.unescape(match[0])
    return match[0]


def _email_pattern(email: str) -> str:
    return rf"(?<!\w)(?<!\w[.'+-]){re.escape(_fold(email)[0])}(?!\w)(?![.-]\w)"


def _name_pattern(name: str) -> str:
    words = words_of(name)
    if len("".join(words)) < 2:
        return ""
    # With the family name first or last.
    turns = (r"[\s+,.'_-]{1,3}".join(words[at:] + words[:at]) for at in range(len(words)))
    return rf"{_START}(?<!\w\.)(?:{'|'.join(turns)}){_END}(?!\.\w)"


def _phone_patterns(phone: str, national: bool) -> Iterator[str]:
    start, end = rf"{_START}(?<!\d[.,])", rf"{_END}(?![.,]\d{{1,2}}\b)"
    if number := dialable(phone):
        code = str(phonenumbers.parse(number).country_code)
        digits = number.removeprefix(f"+{code}")
        # Benin put 01 before all its numbers in 2024, and people still give the eight digits.
        forms = {digits, digits.removeprefix("01") if code == "229" else digits}
        local = "|".join(map(_BETWEEN_DIGITS.join, forms))
        prefix = rf"(?:\(?\+ ?|{start}(?:00 ?)?){code}{_BETWEEN_DIGITS}"
        yield rf"{prefix}(?:0{_BETWEEN_DIGITS})?(?:{local}){end}"
    else:
        digits = without_separators(phone).lstrip("+0")
        if not (digits.isdecimal() and len(digits) >= FEWEST_DIGITS):
            # Free text, such as two numbers. A short one, such as "none", is nobody's.
            if national and sum(map(str.isdecimal, phone)) >= FEWEST_DIGITS:
                yield rf"{start}{re.escape(_fold(phone)[0])}{end}"
            return
        local = _BETWEEN_DIGITS.join(digits)
    if national:
        # After another country's code, the same digits are somebody else's number.
        abroad = rf"(?P<abroad>(?:\+|\b00)[1-9]\d{{0,2}}{_BETWEEN_DIGITS})"
        yield rf"(?:{abroad}|{start})(?:0{_BETWEEN_DIGITS})?(?:{local}){end}"
