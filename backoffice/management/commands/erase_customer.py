from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from backoffice.erasure.customers import customer_by_email, customer_by_phone
from backoffice.erasure.erasing import Plan, erase_customer, plan_erasure
from payments.models import Order
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.base.errors import Invalid, Refusal

_WHAT_STAYS = (
    "Backups, logs, the providers and the shop keep their own copies.\n"
    "Reasons typed on adjustments, entries by finance and assignments stay, because the "
    "books never change."
)


class Command(BaseCommand):
    help = "Erase a customer's name, email and phone for good. Their orders and the money stay."

    def add_arguments(self, parser: CommandParser) -> None:
        who = parser.add_mutually_exclusive_group(required=True)
        who.add_argument("--email", help="in any case")
        who.add_argument("--phone", help="spelt as you like, best with its country code")
        parser.add_argument("--yes", action="store_true", help="do not ask before erasing")
        parser.add_argument("--reason", default="", help="kept in the audit, without the details")

    def handle(
        self, *args: Any, email: str | None, phone: str, yes: bool, reason: str, **options: Any
    ) -> None:
        try:
            customer = customer_by_phone(phone) if email is None else customer_by_email(email)
            plan = plan_erasure(customer)
            if not plan.changes:
                self.stdout.write("Nothing to erase: no erasable record has this email or phone.")
                self.stdout.write(_WHAT_STAYS)
                return
            self._show(plan)
            plan.refuse_work_in_flight()
            if not (yes or self._is_confirmed()):
                raise CommandError("Nothing was erased. To erase, answer yes, or add --yes.")
            done = erase_customer(plan, by=COMMAND_LINE, reason=reason)
        except Invalid as error:
            raise CommandError(f"--{error.field}: {error.cause}") from None
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        self.stdout.write(f"Erased. Records changed: {sum(count for _, count in done.counts())}.")
        self.stdout.write(_WHAT_STAYS)

    def _show(self, plan: Plan) -> None:
        self._list("The customer's orders:", plan.customer.orders)
        self.stdout.write("Their details will be erased from:")
        for title, count in plan.counts():
            self.stdout.write(f"  {title}: {count}")
        others = list(plan.customer.other_orders().select_related("merchant"))
        self._list("Left alone, though they share an email or a phone with those orders:", others)

    def _list(self, heading: str, orders: list[Order]) -> None:
        if orders:
            self.stdout.write(heading)
        for order in orders:
            details = (order.customer_name, order.customer_email, order.customer_phone)
            # Quoted, so that what a customer typed cannot steer the terminal.
            known = ", ".join(repr(each) for each in details if each)
            self.stdout.write(f"  {order.reference} ({order.merchant.name}): {known}")

    def _is_confirmed(self) -> bool:
        try:
            return input("This cannot be undone. Erase? [yes/no] ").strip().lower() in ("y", "yes")
        except EOFError:
            return False
