from django.urls import re_path

from payments.page import views

_ORDER = r"^(?P<order_id>ord_[0-9a-f]{32})/(?P<token>[0-9a-f]{32})"

urlpatterns = [
    # A link copied out of a message often brings the end of its sentence along.
    re_path(_ORDER + r"[/.,;!)\s]*$", views.page),
    re_path(_ORDER + "/status$", views.status),
    re_path(_ORDER + "/return/?$", views.come_back),
    # A link cut short names no order, and is told so in the customer's language.
    re_path("", views.page),
]
