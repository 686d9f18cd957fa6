from tests.payments.books.conftest import backup

__all__ = ["backup"]
