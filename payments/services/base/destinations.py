"""An adapter's objection to a destination, as a sentence."""

from payments.providers.destinations import BadDestination
from payments.providers.interface import Rules
from payments.sentences import Json, Said, Sentence, bilingual

_FAULT = Sentence("destination.fault", "%(field)s: %(cause)s")


def parts_of_fault(rules: Rules, error: BadDestination) -> dict[str, Json]:
    """Its `field` and its `cause`. Staff know a field by its label, and the API by its name."""
    label = next((field.label for field in rules.destination if field.name == error.field), None)
    names = (label.en, label.fr) if label else (error.field, error.field)
    return {
        "field": bilingual(*names, plain=error.field),
        "cause": bilingual(error.text.en, error.text.fr),
    }


def fault_in_destination(rules: Rules, error: BadDestination) -> Said:
    return _FAULT(**parts_of_fault(rules, error))
