# What each body takes, by its name in the schema. `about` describes the body itself.

OrderInputRequest:
  about: A new order.
  fields:
    reference: >-
      Your own name for the order, such as its cart's number. It names this order for ever. Case
      counts, spaces around it are dropped, and it cannot start with `payonce:`.
    amount: What the customer pays, in the currency's minor unit. 25 000 XOF is `25000`.
    currency: &currency The ISO 4217 code, in any case.
    customer: Who pays. A checkout can fill in what you leave out.
    country: >-
      Where the customer pays from, as two letters of ISO 3166, such as `SN`. It chooses the payment
      page's buttons, and rules out the accounts that have no method there.
    providers: The only accounts at which the order may be paid. By default, any that can take it.
    description: What is being bought. The customer sees it on the payment page.
    capture: >-
      With `automatic`, the default, the money is taken when the customer pays. With `manual`, which only
      Stripe offers, it is authorised and waits for your capture.
    return_url: >-
      Where the payment page leads the customer afterwards. Give a web address, or an app's link such as
      `exampleshop://orders/paid`. A customer's return does not prove that they paid.
    expires_at: >-
      A future time, with its zone, after which the order takes no new checkout. It is then cancelled,
      once its providers show that it is unpaid. By default it never expires.
    metadata: Any JSON object of yours. It comes back with the order and its events.
    splits: >-
      The sellers' gross parts, up to 100, with each seller named once. They add up to at most `amount`,
      and you keep the rest.
    commission_bps: >-
      Your commission on each split, in hundredths of a percent, so `1000` is 10 %. It is rounded down,
      and is 0 by default.
    hold: With `true`, the sellers' shares cannot be paid out until you release them.

CustomerInputRequest:
  about: The person who pays.
  fields:
    email: Their email address. Paystack and Flutterwave need one, unless the service has a fallback.
    phone: >-
      Their number, as they typed it. PayOnce converts it to E.164 with the help of the order's
      country or currency. If it cannot, it keeps the text and sends it to no provider.
    name: Their full name.

OrderSplitInputRequest:
  about: One seller's part of an order.
  fields:
    seller: &seller The seller's id, or your reference for it.
    amount: The seller's part before commission, in the currency's minor unit.
    commission: >-
      Your commission on this part, from 0 to its `amount`, in the minor unit. It takes the place of
      `commission_bps`.

CheckoutInputRequest:
  about: The order to pay, and the way to pay it.
  fields:
    order: &order The order's id, or your reference for it.
    provider: The account that is to take the payment.
    flow: >-
      `hosted`, the default, gives a `url` at the provider. `embedded`, which only Stripe offers, gives
      a PaymentIntent's `client_secret`.
    method: Limits the provider's page to this kind of method, where the provider allows that.
    amount: >-
      The amount that you showed the customer. It changes nothing, but the checkout is refused if it is
      not the order's.
    customer: Fills in what the order lacks, and replaces an email address that a provider has refused.

CaptureInputRequest:
  about: How much of an authorisation to take.
  fields:
    amount: >-
      In the currency's minor unit. By default, all that is authorised. An order with splits is captured
      whole.

ReleaseInputRequest:
  about: Whose share to release.
  fields:
    seller: One seller of the order, by id or by your reference. By default, all of them.

ExternalPaymentInputRequest:
  about: A payment that was made outside any provider.
  fields:
    reference: Your own name for the payment, such as its receipt's number. A repeat makes no second one.
    method: How the customer paid.
    collected_by: >-
      The seller who took the money and holds it, by id or by your reference. They keep their own share,
      and the rest comes off their balance. Leave it out if you hold the money.

RefundInputRequest:
  about: A new refund.
  fields:
    order: *order
    reference: Your own name for the refund, such as its return's number. A repeat makes no second one.
    amount: >-
      What to return, in the currency's minor unit. If you leave it out, all that is left is returned.
      Null is refused.
    reason: Why, for your records and your staff.
    splits: >-
      Whose shares it comes from. The rest comes from your own part, so `[]` takes it all from there. A
      partial refund of an order with splits needs it.
    external: >-
      With `true`, you have repaid the customer by other means, so the refund is booked and nothing is
      sent. An order that was paid outside any provider can be refunded only this way.
    destination: >-
      The customer's wallet or bank account, in the same form as a seller's. Give it only where the
      provider cannot refund this amount, and the money goes there as a payout. It needs the `payouts`
      scope too.
    repaid_by: >-
      With `external`, the seller who collected the payment, if they repaid the customer themselves. Give
      its id or your reference. It needs the `books` scope too.

SplitInputRequest:
  about: The part of a refund that comes from one seller's share.
  fields:
    seller: *seller
    amount: >-
      A gross amount in the minor unit, as in the order. You give back your commission on it, in
      proportion.

SellerInputRequest:
  about: A new seller.
  fields:
    reference: Your own name for the seller. It names this seller for ever.
    name: &name The seller's name, which goes with its payouts where the provider takes one.
    provider: The account through which the seller is paid. Its customers may pay at any other.
    destination: >-
      Where the seller is paid. Wave takes `mobile`, with its country code. Stripe takes `account`.
      Paystack takes `type`, `bank_code` and `account_number`. Flutterwave takes `bank_code` and
      `account_number`. Some banks and wallets need more, which the refusal names.
    payouts: >-
      When the seller is paid. `manual`, the default, is on request. `scheduled` is by each payout run,
      and on request. `automatic` is as soon as a share is available. `paused` is not at all.

SellerChangeInputRequest:
  about: The fields to change. The others stay as they are.
  fields:
    name: *name
    provider: The account through which the seller is paid. A new one needs a `destination` too.
    destination: The whole new destination, in the form that the seller's provider takes.
    payouts: >-
      When the seller is paid. `manual` is on request. `scheduled` is by each payout run, and on request.
      `automatic` is as soon as a share is available. What was earned while `manual` or `scheduled`
      stays in the balance. `paused` refuses new payouts, and holds unsent ones.

AdjustmentInputRequest:
  about: A change to a seller's balance.
  fields:
    reference: Your own name for the adjustment. A repeat makes no second one.
    seller: *seller
    amount: >-
      In the currency's minor unit, and not zero. Above zero the seller is owed more. Below zero they are
      owed less, and the balance may become a debt.
    currency: A currency in which the seller has a balance, or can be paid.
    reason: Why. The seller reads it on their statement.

PayoutInputRequest:
  about: A new payout.
  fields:
    reference: Your own name for the payout. A repeat makes no second one.
    seller: *seller
    amount: What to pay, in the currency's minor unit. It is at most the seller's available balance.
    currency: *currency
    description: Text for the seller, where the provider has a field for it. It is cut to fit.
    external: >-
      With `true`, you have paid the seller by hand, so the payout is booked and nothing is sent. It may
      take the place of automatic payouts that have not left, and the seller may be paused.

RunInputRequest:
  about: A new payout run, or its preview.
  fields:
    reference: Your own name for the run, such as its week. A repeat makes no second one.
    currency: The currency of the balances to pay, as an ISO 4217 code.
    minimum: A smaller balance waits for a later run. It is in the minor unit, and is 0 by default.
    description: Text that goes with each payout, where the provider has a field for it.
    preview: With `true`, the answer says what would be paid, and nothing is paid.

EndpointInputRequest:
  about: A new endpoint.
  fields:
    url: >-
      A public `https://` address with a valid certificate, and with no user name or password. Redirects
      are not followed. The sandbox also takes `http://` and local addresses.

ResendInputRequest:
  about: The event to send again.
  fields:
    event: The event's `id`, which starts with `evt_`.
