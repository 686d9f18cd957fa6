"""Which rows a search finds, and how to reach the first of them without reading them all."""

from typing import Any

from django.db.models import Case, Model, Q, Value, When
from django.db.models.lookups import Contains

from backoffice.base.paging import Rows, first_keys, in_order, sorted_apart
from backoffice.base.terms import Terms
from payments.models.searching import Trigrams, text_index_of
from payments.reading import reading

# Words in one row of this many, or more, fill a page sooner by reading the rows in order than by
# fetching and sorting all that the index holds for them.
COMMON_ONE_IN = 80
# Words that are only a little rarer are read on for, up to this many times as far.
MOST_STRETCHES = 4
# How many orders or sellers a search may name, and still find their rows in another list.
MOST_OWNERS = 1000
NOTHING = Q(pk__in=[])


class Match:
    """The rows that `exact` names, and those whose indexed text holds every word typed."""

    def __init__(self, model: type[Model], terms: Terms, exact: Q = NOTHING) -> None:
        self.exact, self.has_words = exact, False
        self._in_text = self._in_index = NOTHING
        index = text_index_of(model)
        if index and terms.words:
            trigrams: Any = index.expressions[0]
            (text,), indexed = trigrams.get_source_expressions(), index.condition or Q()
            holds = trigrams.output_field.get_lookup("contains")
            self.has_words = True
            self._in_text = Q(indexed, *(Contains(text, word) for word in terms.words))
            self._in_index = Q(indexed, *(holds(trigrams, Trigrams(Value(w))) for w in terms.words))

    @property
    def condition(self) -> Q:
        if not self.has_words:
            return self.exact
        # The index answers the first half whole, so no row's trigrams are worked out again.
        return (self.exact | self._in_index) & (self.exact | self._in_text)

    def first_keys(self, span: Rows, where: Q, column: str, limit: int) -> list[Any]:
        """Among the rows of `span` that meet `where`. The column's index must serve `span`."""
        keys = self._read_in_order(span, where, column, limit) if self.has_words else None
        if keys is None:
            return first_keys(sorted_apart(span.filter(where, self.condition), column), limit)
        return keys

    def _read_in_order(self, span: Rows, where: Q, column: str, limit: int) -> list[Any] | None:
        """A stretch of rows at a time. None once a stretch shows that the words are rare."""
        name, depth = column.lstrip("-"), limit * COMMON_ONE_IN
        within, beyond = ("lte", "gt") if name == column else ("gte", "lt")
        # No index can serve a CASE, so PostgreSQL reads in order and stops at the limit.
        is_match = Case(When(self.exact | self._in_text, then=True), default=False)
        keys: list[Any] = []
        while True:
            edge = list(in_order(span, column).values_list(name, flat=True)[depth : depth + 1])
            near = span.filter(**{f"{name}__{within}": edge[0]}) if edge else span
            found = first_keys(in_order(near.filter(where, is_match), column), limit - len(keys))
            keys += found
            if len(keys) == limit or not edge:
                return keys
            if len(found) * MOST_STRETCHES < limit:
                return None
            span = span.filter(**{f"{name}__{beyond}": edge[0]})


def ids_named(model: type[Model], terms: Terms, exact: Q) -> list[str]:
    """The rows that `exact` names, or else those with these words.

    It stops at one more than MOST_OWNERS.
    """
    rows = model._default_manager.order_by()
    if ids := first_keys(rows.filter(exact), MOST_OWNERS + 1):
        return ids
    # Hoping to meet the limit early, PostgreSQL might otherwise read the whole table.
    with reading(enable_seqscan="off", enable_indexscan="off"):
        return first_keys(rows.filter(Match(model, terms).condition), MOST_OWNERS + 1)
