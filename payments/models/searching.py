"""An index that finds any part of a name or a reference, whatever its case and accents.

It does the job of `pg_trgm` and `unaccent`, which not every PostgreSQL has. The migration
`search_and_filters` defines the two functions. The index is on an expression, so there is no copy
of a name to keep in step or to erase.
"""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import connection, models
from django.db.models import Func, Q

# The references that we make are for machines, and nobody types a part of one.
NAMED_BY_PEOPLE = ~Q(reference__startswith="payonce:")


class Folded(Func):
    """The columns in lower case and without accents, with a space around each."""

    template = "payonce_fold(' ' || %(expressions)s || ' ')"
    arg_joiner = " || ' ' || "
    output_field = models.TextField()


class Trigrams(Func):
    """Every run of three characters in a text, each as a number."""

    function = "payonce_trigrams"
    output_field = ArrayField(models.BigIntegerField())


def text_index(name: str, *fields: str, condition: Q | None = None) -> GinIndex:
    """The back-office searches the fields of a model's one such index, so staff must see them."""
    # New entries wait in a list, and the write that fills it files them all. With the default of
    # 4 MB, that one order would stall, and every search would read the whole list.
    return GinIndex(
        Trigrams(Folded(*fields)), name=name, condition=condition, gin_pending_list_limit=256
    )


def text_index_of(model: type[models.Model]) -> models.Index | None:
    indexes = (index for index in model._meta.indexes if index.expressions)
    return next((index for index in indexes if isinstance(index.expressions[0], Trigrams)), None)


def fold(words: list[str]) -> list[str]:
    """PostgreSQL folds what is typed too, so that both sides follow the same rules."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT payonce_fold(word) FROM unnest(%s::text[]) word", [words])
        return [word for (word,) in cursor.fetchall()]
