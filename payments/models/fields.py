"""Kinds of column that Django lacks."""

from typing import Any

from django.db import models

from payments.sentences import from_column, to_column


class SentenceField(models.TextField):
    """Text, or one of our sentences, which is stored as the JSON of its code and values."""

    def from_db_value(self, value: str | None, *_context: Any) -> str | None:
        return value and from_column(value)

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return text if text is None else to_column(text)
