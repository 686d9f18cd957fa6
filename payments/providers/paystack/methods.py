"""What customers can pay with at Paystack. The codes are its `channels`."""

from payments.providers.methods import GHANAIAN_WALLETS, MPESA, MTN, ORANGE, WAVE, Method

METHODS = (
    Method("mobile_money", ["XOF"], {"CI": (ORANGE, MTN, WAVE)}, "mobile_money"),
    Method("mobile_money", ["GHS"], {"GH": GHANAIAN_WALLETS}, "mobile_money"),
    Method("mobile_money", ["KES"], {"KE": (MPESA,)}, "mobile_money"),
    Method("card", ["XOF"], {"CI": ()}, "card"),
    Method("card", ["GHS", "KES", "NGN", "USD", "ZAR"], code="card"),
    Method("bank_transfer", ["NGN"], {"NG": ()}, "bank_transfer,bank,ussd"),
)
