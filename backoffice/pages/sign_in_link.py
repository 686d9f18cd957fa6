"""The way in for a new browser, while a stranger keeps guessing."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.browsers import sign_in_link
from backoffice.access.rights import Right
from backoffice.base.actions import Action


class MakeSignInLink(Action[User]):
    name = "sign_in_link"
    title = _("Make a sign-in link")
    right = Right.ADMINISTER

    def consequences(self) -> list[str]:
        return [
            gettext(
                "For one hour, the link lets them sign in from any browser, however many wrong "
                "passwords others are trying. They still need their password and their phone."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> HttpResponse:
        return self.admin.render(
            self.request,
            "backoffice/sign_in_link.html",
            title=_("Sign-in link"),
            name=self.row.get_username(),
            address=sign_in_link(self.row),
            way_back=self.way_back,
        )
