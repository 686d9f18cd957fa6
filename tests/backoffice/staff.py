"""A member of staff at the back-office, in this process."""

import html
import re

from django.contrib.auth.models import Group, User
from django.test import Client

from backoffice.access.roles import create_roles

PASSWORD = "a long enough password"


def account(role, name=""):
    if not Group.objects.exists():  # the last test emptied the database
        create_roles()
    user = User.objects.create_user(
        name or role, password=PASSWORD, is_staff=True, is_superuser=role == "administrator"
    )
    user.groups.set(Group.objects.filter(name=role))
    return user


def text_of(response):
    """What the page says, with every kind of space made plain."""
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def page_of(model, pk, page="change"):
    app = {"requestkey": "idempotency", "user": "auth"}.get(model, "payments")
    app = "webhooks" if model in ("inbounddelivery", "outbounddelivery", "endpoint") else app
    return f"/admin/{app}/{model}/{pk}/{page}/"


class AccountPage:
    """An account's form, or its password's, as it stood when it was opened."""

    def __init__(self, staff, user, page="change"):
        self.client, self.address = staff.client, page_of("user", user.pk, page)
        response = staff.get(self.address)
        form = response.context["adminform"].form if page == "change" else ()
        self.values = {field.name: field.value() for field in form if field.name != "password"}
        self.values["seen"] = re.search(r'name="seen" value="(\w+)"', response.text)[1]

    def save(self, **changes):
        values = {name: value for name, value in (self.values | changes).items() if value}
        return text_of(self.client.post(self.address, values, follow=True))


class Staff:
    def __init__(self, role, name="", language="en"):
        self.user = account(role, name)
        self.client = Client(headers={"Accept-Language": language})
        self.client.force_login(self.user)

    def get(self, address, **query):
        return self.client.get(address, query or None, follow=True)

    def read(self, address, **query):
        response = self.get(address, **query)
        assert response.status_code == 200
        return text_of(response)

    def open(self, address):
        """The address that an action's confirmation page posts to."""
        return html.unescape(re.search(r'id="confirm" action="(.*?)"', self.get(address).text)[1])

    def submit(self, form, reason="The customer called", **fields):
        return text_of(self.client.post(form, {"reason": reason, **fields}, follow=True))

    def submit_in_another_tab(self, form, **fields):
        other = Staff.__new__(Staff)
        other.client = Client()
        other.client.cookies["sessionid"] = self.client.cookies["sessionid"].value
        return other.submit(form, **fields)

    def act(self, address, **fields):
        return self.submit(self.open(address), **fields)

    def verdict(self, order):
        page = self.get(page_of("order", order["id"])).text
        return html.unescape(re.search(r'id="verdict">\s*<h2>(.*?)</h2>', page)[1])
