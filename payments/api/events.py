from django.http import HttpResponse
from rest_framework.request import Request

from payments.api import inputs
from payments.api.base import ApiViewSet
from payments.api.schema import page_of, reads
from payments.models import EVENT_SCOPES, Event, Order
from payments.representations import EventSerializer
from payments.services.base.errors import Invalid
from payments.services.base.events import number_events


class EventViewSet(ApiViewSet):
    scope = ""  # each event has its own

    @reads("List events, oldest first", page_of(EventSerializer), inputs.EventQuery)
    def list(self, request: Request) -> HttpResponse:
        query = self.query(inputs.EventQuery)
        number_events(self.caller.merchant)
        events = Event.objects.filter(merchant=self.caller.merchant, position__isnull=False)
        if query.get("after"):
            after = events.filter(id=query["after"]).values_list("position", flat=True).first()
            if after is None:
                raise Invalid("after", "There is no such event. Leave it out to start again.")
            events = events.filter(position__gt=after)
        if "order" in query:
            events = events.filter(order=self.named(Order, query["order"]))
        types = [
            event_type
            for event_type in inputs.EVENT_TYPES
            if query.get("type") in (None, event_type)
            and {"read", EVENT_SCOPES[event_type.partition(".")[0]]} & set(self.caller.scopes)
        ]
        events = events.filter(type__in=types).order_by("position")
        return self.page(events, query, EventSerializer, "after")
