"""What customers can pay with at Flutterwave. The codes are its `payment_options`."""

from payments.providers.methods import (
    AIRTEL,
    GHANAIAN_WALLETS,
    MOOV,
    MPESA,
    MTN,
    ORANGE,
    WAVE,
    Method,
)

CURRENCIES = (
    *("EGP", "EUR", "GBP", "GHS", "KES", "MWK", "NGN", "RWF"),
    *("TZS", "UGX", "USD", "XAF", "XOF", "ZAR", "ZMW"),
)
_WEST_AFRICA = {"SN": (ORANGE, WAVE), "CI": (ORANGE, MTN, MOOV, WAVE), "BF": (ORANGE,)}

METHODS = (
    Method("mobile_money", ["XOF"], _WEST_AFRICA, "mobilemoneyfranco"),
    Method("mobile_money", ["XAF"], {"CM": (MTN, ORANGE)}, "mobilemoneyfranco"),
    Method("mobile_money", ["GHS"], {"GH": GHANAIAN_WALLETS}, "mobilemoneyghana"),
    Method("mobile_money", ["KES"], {"KE": (MPESA,)}, "mpesa"),
    Method("mobile_money", ["RWF"], {"RW": (MTN, AIRTEL)}, "mobilemoneyrwanda"),
    Method("mobile_money", ["TZS"], {"TZ": ()}, "mobilemoneytanzania"),
    Method("mobile_money", ["UGX"], {"UG": (MTN, AIRTEL)}, "mobilemoneyuganda"),
    Method("mobile_money", ["ZMW"], {"ZM": ()}, "mobilemoneyzambia"),
    Method("card", CURRENCIES, code="card"),
    Method("bank_transfer", ["NGN"], {"NG": ()}, "banktransfer,account,ussd"),
)
