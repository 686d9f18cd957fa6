from payments.models.accounts import AccountKey
from payments.models.adjustments import Adjustment
from payments.models.balances import BalanceReading, BalanceWatch, Movement
from payments.models.base import EXTERNAL
from payments.models.closing import AccountNumber, ClosedMonth, MonthCheck
from payments.models.controls import Approval, ApprovalLimit, DestinationChange
from payments.models.erasure import ErasedOrder
from payments.models.finance import Assignment, FinanceEntry
from payments.models.funds import Funds
from payments.models.journal import EVENT_SCOPES, Case, Event, History
from payments.models.ledger import Line, Posting
from payments.models.merchants import SCOPES, ApiKey, Installation, Merchant
from payments.models.operations import Operation
from payments.models.orders import Attempt, Dispute, Order, Payment
from payments.models.reconciling import Coverage, NightlyRun
from payments.models.recovery import CatchUp, Finding, Recovery
from payments.models.refunds import Refund
from payments.models.runs import PayoutRun, PayoutSchedule, RunLine
from payments.models.sellers import Balance, Clawback, Payout, Seller, Split
from payments.models.statements import StatementLine
from payments.models.transfers import Transfer

__all__ = [
    "EVENT_SCOPES",
    "EXTERNAL",
    "SCOPES",
    "AccountKey",
    "AccountNumber",
    "Adjustment",
    "ApiKey",
    "Approval",
    "ApprovalLimit",
    "Assignment",
    "Attempt",
    "Balance",
    "BalanceReading",
    "BalanceWatch",
    "Case",
    "CatchUp",
    "Clawback",
    "ClosedMonth",
    "Coverage",
    "DestinationChange",
    "Dispute",
    "ErasedOrder",
    "Event",
    "FinanceEntry",
    "Finding",
    "Funds",
    "History",
    "Installation",
    "Line",
    "Merchant",
    "MonthCheck",
    "Movement",
    "NightlyRun",
    "Operation",
    "Order",
    "Payment",
    "Payout",
    "PayoutRun",
    "PayoutSchedule",
    "Posting",
    "Recovery",
    "Refund",
    "RunLine",
    "Seller",
    "Split",
    "StatementLine",
    "Transfer",
]
