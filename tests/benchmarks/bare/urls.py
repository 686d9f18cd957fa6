from django.contrib.auth.models import User
from django.urls import path
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response
from rest_framework.views import APIView

from tests.benchmarks.bare.models import Sale

CALLER = User(pk=1, username="shop")


class Anyone(BaseAuthentication):
    def authenticate(self, request):
        return CALLER, None


class SaleView(APIView):
    authentication_classes = [Anyone]
    permission_classes = [IsAuthenticated]
    renderer_classes = [JSONRenderer]

    def post(self, request):
        terms = {name: request.data[name] for name in ("reference", "amount", "currency")}
        return Response({"id": Sale.objects.create(**terms).pk, **terms}, 201)


urlpatterns = [path("api/orders", SaleView.as_view())]
