"""A shop whose key may also book money outside the providers."""

from payments.services.actions.api_keys import create_api_key
from tests.support.shop import Shop, expect

PHONE = {"mobile": "+221771234567"}


class Bookkeeper(Shop):
    def __init__(self, sandbox, name="Boutique"):
        super().__init__(sandbox, name, ("payments", "refunds", "payouts", "books"))

    def token_with(self, *scopes):
        return create_api_key(self.merchant, scopes)[1]

    def cash(self, order, **fields):
        body = {"reference": f"cash-{next(self._numbers)}", "method": "cash"}
        return self.post(f"orders/{order['id']}/payments", body | fields)

    def cash_order(self, collected_by=None, **terms):
        collector = {"collected_by": collected_by["id"]} if collected_by else {}
        return expect(self.cash(self.order(**terms), **collector), 201)

    def adjust(self, seller, amount, **fields):
        body = {"reference": f"adjustment-{next(self._numbers)}", "seller": seller["id"]}
        terms = {"amount": amount, "currency": "XOF", "reason": "Agreed in May"}
        return self.post("adjustments", body | terms | fields)

    def change(self, seller, **fields):
        expect(self.post(f"sellers/{seller['id']}", fields), 200)


def field_of(response):
    (fault,) = expect(response, 400, "invalid_request")["errors"]
    return fault["field"]
