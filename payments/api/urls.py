from django.urls import URLPattern, URLResolver, re_path
from rest_framework.routers import SimpleRouter

from payments.api.adjustments import AdjustmentViewSet
from payments.api.events import EventViewSet
from payments.api.external_payments import ExternalPaymentViewSet
from payments.api.orders import CheckoutViewSet, OrderViewSet
from payments.api.refunds import RefundViewSet
from payments.api.runs import PayoutRunViewSet
from payments.api.sellers import PayoutViewSet, SellerViewSet
from payments.api.statements import StatementViewSet

router = SimpleRouter(trailing_slash=False)
router.register("orders", OrderViewSet, "order")
router.register("checkout", CheckoutViewSet, "checkout")
router.register("refunds", RefundViewSet, "refund")
router.register("payouts", PayoutViewSet, "payout")
router.register("payout-runs", PayoutRunViewSet, "payout-run")
router.register("adjustments", AdjustmentViewSet, "adjustment")
router.register("events", EventViewSet, "event")

urlpatterns: list[URLPattern | URLResolver] = [
    *router.urls,
    re_path(
        "^orders/(?P<id>[0-9a-z_]+)/payments$",
        ExternalPaymentViewSet.as_view({"post": "record_payment"}),
    ),
    re_path(
        "^sellers/(?P<id>[0-9a-z_]+)/statement$", StatementViewSet.as_view({"get": "statement"})
    ),
    # A seller is changed by POST, which routers do not know.
    re_path("^sellers$", SellerViewSet.as_view({"get": "list", "post": "create"})),
    re_path(
        "^sellers/(?P<id>[0-9a-z_]+)$", SellerViewSet.as_view({"get": "retrieve", "post": "change"})
    ),
]
