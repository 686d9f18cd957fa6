# Each call by its operationId, in the page's order. Its scope and the life of its key come from
# its view. `refusals` are the problem codes that it has beyond those of every call.

orders_create:
  description: >-
    Creates an order, and calls no provider. Send the customer to its `pay_url`, or get one
    provider's link from `POST /api/checkout`. Fulfil it on the event `order.paid`.


    An order's terms never change. For an edited cart, cancel the order and create another under a
    new reference.
  answers:
    201: The new order.
    200: >-
      This reference was already used on the same terms, and here is that order as it is now. A
      repeat under the same key gets this too, once the order has been refunded or cancelled.
  refusals: [reference_conflict, not_supported_by_provider]

orders_list:
  description: Lists your orders. The filters combine, and `next` keeps them.
  parameters:
    status: Only the orders that have this status now.
    provider: >-
      Only the orders that were paid at this account, and unpaid orders that have an attempt there.
      `external` gives those that were paid outside any provider.
    seller: Only the orders in which this seller has a share. Give its id or your reference.
  answers: {200: A page of orders.}

orders_retrieve:
  description: >-
    Gives an order from PayOnce's records, without calling a provider. A client token is not shown
    `metadata`, `commission_bps`, `hold`, `splits` or `external_payment`.
  answers: {200: The order.}

orders_capture:
  description: >-
    Takes the money of an `authorized` order, which is one that was created with `capture` set to
    `manual`. An order is captured once, and the part that you leave is released to the customer.
  answers:
    202: The capture is accepted. The order stays `authorized` until the event `order.paid`.
  refusals: [order_already_paid, order_not_payable, amount_mismatch, payment_in_progress]

orders_cancel:
  description: >-
    Cancels an unpaid order, or releases an authorisation. PayOnce first reads the order's link,
    in case it has just been paid, and closes it where the provider allows. If the customer pays it
    all the same, PayOnce refunds them. Cancelling twice changes nothing.
  answers:
    202: >-
      The order, which is now `canceled`. An authorised one stays `authorized` until the event
      `order.canceled`.
  refusals:
    [order_already_paid, payment_in_progress, provider_refused, request_abandoned,
     provider_unavailable]

orders_record_payment:
  description: >-
    Records that the whole order was paid in cash, by bank transfer or otherwise. PayOnce
    takes your word for it. The order becomes `paid`, you get `order.paid`, and its sellers earn their
    shares. Only a refund can undo it. If the customer also pays a link, PayOnce returns that payment.
  answers:
    201: The paid order, which shows the payment as `external_payment`.
    200: This payment was already booked on the same terms, and here is its order.
  refusals: [reference_conflict, order_already_paid, order_not_payable]

orders_release:
  description: >-
    Moves the shares of a paid order that has `hold` from its sellers' `held` to their `balances`. An
    `automatic` seller is then paid. Releasing twice changes nothing.
  answers: {200: "The order, with those splits `released`."}
  refusals: [order_not_paid]

checkout_create:
  description: >-
    Gives the link at which the customer pays, or a client secret for Stripe.js. Each link or secret is
    an attempt, and an order has one live attempt at a time. A decline leaves it payable. The same
    provider, flow and method give that attempt again while it is less than a day old. Any other
    choice closes it first. Paystack cannot close its links, so going back there within a day
    reopens the earlier attempt.


    An order has at most 25 attempts. Once it has 15, a new one must come a minute after the last at
    the same account, and that wait doubles with each further attempt. These limits do not apply to
    a link that is still open. While they forbid a new link, the open one is given again at any age.


    You do not need this call if you send the customer to the order's `pay_url`.
  answers:
    200: >-
      The order and its attempt. Once the order has been refunded or cancelled, a repeat under the
      same key gets their present state, and starts nothing.
  refusals:
    [order_already_paid, order_not_payable, amount_mismatch, not_supported_by_provider,
     payment_in_progress, checkout_superseded, too_many_attempts, provider_refused,
     request_abandoned, provider_unavailable, not_found]

refunds_create:
  description: >-
    Returns all or part of a paid order, through the account that took the payment. The amount is
    reserved at once, and sent in the background. `refund.succeeded` or `refund.failed` gives the
    outcome. While a refund is `pending`, never ask for it again under a new reference.


    Wave refunds only a whole payment. To return a part there, give the customer's `destination`.
  answers:
    202: The refund is accepted. An `external` one has already succeeded.
    200: This reference was already used on the same terms, and here is that refund as it is now.
  refusals: [reference_conflict, amount_exceeds_refundable, not_supported_by_provider]

refunds_list:
  description: >-
    Lists your refunds, with those that PayOnce made by itself or found at a provider. The filters
    combine, and `next` keeps them.
  parameters:
    status: Only the refunds that have this status now.
    provider: Only the refunds at this account.
    order: Only this order's refunds. Give its id or your reference.
    seller: Only the refunds of orders in which this seller has a share. Give its id or your reference.
  answers: {200: A page of refunds.}

refunds_retrieve:
  description: Gives a refund from PayOnce's records, without calling a provider.
  answers: {200: The refund.}

refunds_retry:
  description: >-
    Asks for a `failed` refund again, for the same amount and from the same shares. At most one of a
    refund's tries moves money, so this is safer than a new reference. The retry of a refund that
    has a `destination` needs the `payouts` scope too.
  answers:
    202: The new try, whose `retry_of` is the failed refund. Asking again gives the same one.
  refusals:
    [refund_not_failed, refund_already_made, amount_exceeds_refundable, not_supported_by_provider]

sellers_create:
  description: >-
    Registers a seller, who can then be named in an order's `splits` and be paid. A destination that
    its account cannot pay is refused.
  answers:
    201: The new seller.
    200: This reference was already used on the same terms, and here is that seller as it is now.
  refusals: [reference_conflict, not_supported_by_provider]

sellers_list:
  description: Lists your sellers, with their balances. The filters combine, and `next` keeps them.
  parameters:
    provider: Only the sellers who are paid through this account.
  answers: {200: A page of sellers.}

sellers_retrieve:
  description: Gives a seller as it is now, with what it is owed in each currency.
  answers: {200: The seller.}

sellers_change:
  description: >-
    Changes the fields that you give, and sends `seller.updated` if any differs. If the destination
    changes, staff get an email. Payouts to it wait 24 hours by default, unless finance approves it.
    A payout that you have already asked for keeps its destination.
  answers: {200: The seller as it is now.}
  refusals: [not_supported_by_provider]

sellers_statement:
  description: >-
    Explains a seller's balance in one currency over one period, with a line for each change. A refund
    or a payout counts from the moment that it is accepted. A line never changes, so money that comes
    back gets a new one. Following `next` gives the statement as it stood at its first page.
  parameters:
    currency: The balance to explain. It is needed unless the seller has just one.
    from: >-
      The period's first day, in the service's time zone, or a time with its zone. By default, the
      statement starts at the seller's first line.
    to: The period's last day or time, which is included. By default, now.
    language: The language of each line's `description`.
  answers: {200: "The period's balances, and a page of its lines."}

adjustments_create:
  description: >-
    Adds a bonus, a penalty or an opening balance to what a seller is owed. An `automatic` seller is
    paid a positive adjustment at once, less any debt. An adjustment is never changed or deleted, so
    correct it with another. It has no event of its own.
  answers:
    201: The new adjustment.
    200: This reference was already used on the same terms, and here is that adjustment.
  refusals: [reference_conflict, not_supported_by_provider]

adjustments_list:
  description: Lists your adjustments. The filters combine, and `next` keeps them.
  parameters:
    seller: Only this seller's adjustments. Give its id or your reference.
  answers: {200: A page of adjustments.}

adjustments_retrieve:
  description: Gives an adjustment, which is the same as when it was booked.
  answers: {200: The adjustment.}

payouts_create:
  description: >-
    Pays all or part of a seller's available balance to its present destination. The amount is
    reserved at once, and sent in the background. `waiting_for` says if something holds it, and
    `payout.succeeded` or `payout.failed` gives the outcome. While a payout is `pending`, never ask for
    it again under a new reference.
  answers:
    202: The payout is accepted. An `external` one has already succeeded.
    200: This reference was already used on the same terms, and here is that payout as it is now.
  refusals: [reference_conflict, insufficient_balance, seller_paused, not_supported_by_provider]

payouts_list:
  description: >-
    Lists your payouts, with automatic ones, those of runs and those found at a provider. The filters
    combine, and `next` keeps them.
  parameters:
    status: Only the payouts that have this status now.
    provider: Only the payouts at this account. `external` gives those that were made by hand.
    seller: Only this seller's payouts. Give its id or your reference.
    order: Only the payouts whose `order` is this one. Give its id or your reference.
    run: Only the payouts of the run with this id.
  answers: {200: A page of payouts.}

payouts_retrieve:
  description: Gives a payout from PayOnce's records, without calling a provider.
  answers: {200: The payout.}

payouts_retry:
  description: >-
    Asks for a `failed` payout again, to the seller's present destination. At most one of a
    payout's tries moves money. The retry of an automatic payout, or of a run's, is capped at the
    seller's balance.
  answers:
    202: The new try, whose `retry_of` is the failed payout. Asking again gives the same one.
  refusals:
    [payout_not_failed, payout_already_made, insufficient_balance, seller_paused,
     not_supported_by_provider, reference_conflict]

payout_runs_create:
  description: >-
    Pays the available balance, in one currency, of each seller whose `payouts` is `scheduled`. The
    run goes on in the background, and each of its payouts has its own event. Two runs at once never
    pay a balance twice.


    With `preview`, nothing starts and the reference stays free. Give the preview and the run each
    their own `Idempotency-Key`.
  answers:
    202: The run has started.
    200: >-
      The preview. Without `preview`, this reference was already used on the same terms, and here is
      that run as it is now.
  refusals: [reference_conflict, request_abandoned]

payout_runs_list:
  description: Lists your runs, with those that a schedule or staff started. Read one for its totals.
  parameters:
    status: Only the runs that have this status now.
  answers: {200: A page of runs.}

payout_runs_preview:
  description: >-
    Lists the sellers that a run would go through, in order of reference, with what each would get. It
    starts nothing. For the totals, send `preview` to `POST /api/payout-runs`.
  parameters:
    currency: The currency of the balances to pay.
    minimum: A smaller balance is left out. It is in the currency's minor unit.
    left_out: With `true`, only the sellers who would get nothing. With `false`, only the others.
  answers: {200: A page of sellers.}

payout_runs_retrieve:
  description: Gives a run with its totals, which count each seller's latest try.
  answers: {200: The run.}

payout_runs_sellers:
  description: Lists the sellers that the run has gone through so far, with each one's latest payout.
  parameters:
    left_out: With `true`, only the sellers who got nothing. With `false`, only the others.
  answers: {200: A page of sellers.}

payout_runs_retry:
  description: >-
    Retries each of the run's failed payouts once, in the background. Each retry goes to the
    seller's present destination, and is capped at its balance. A failure that a later payout
    has made good is not retried. If there is nothing to retry, nothing happens.
  answers: {202: "The run, before the retries are made."}

events_list:
  description: >-
    Lists the events of your key's scopes, or all of them with `read`. To poll, store the id of the last
    event that you handled, and pass it as `after`. Do not page by time, or you may miss an
    event that committed late.
  parameters:
    after: The id of the last event that you handled. Without it, the list starts at the first event.
    type: Only the events of this type.
    order: >-
      Only the events of this order, its disputes, its refunds and its payouts. Give its id or your
      reference.
  answers: {200: A page of events. The `type` of each says what its `data` is.}

webhook_endpoints_create:
  description: >-
    Has PayOnce post each later event to your address, signed as Standard Webhooks describes. The
    endpoint gets the events of this API key's scopes. It has no reference, so a request under a new key
    makes a second endpoint. **Callbacks** shows what is sent.
  answers: {201: "The new endpoint. Store its `secret`, which no GET shows."}

webhook_endpoints_list:
  description: >-
    Lists the endpoints, disabled ones included. A key sees an endpoint only if it has all of that
    endpoint's `scopes`, or has `read`.
  answers: {200: A page of endpoints.}

webhook_endpoints_retrieve:
  description: >-
    Gives an endpoint, without its secret. A key that lacks one of its `scopes` gets 404, unless it
    has `read`.
  answers: {200: The endpoint.}

webhook_endpoints_deliveries:
  description: >-
    Lists what has been sent to the endpoint, or is still to be. Finished deliveries are purged after 45
    days, and their events stay.
  parameters:
    status: Only the deliveries that have this status now.
  answers: {200: A page of deliveries.}

webhook_endpoints_resend:
  description: >-
    Sends one event now, under the same id, with three new days of retries. The event may be older than
    the endpoint, but must be within its `scopes`.
  answers: {202: "The delivery, which is due now."}
  refusals: [endpoint_disabled]

webhook_endpoints_rotate:
  description: >-
    Makes a new secret. For 24 hours, deliveries are signed with the old secret too, so switch your
    receiver in that time.
  answers: {200: "The endpoint, with its new `secret`."}
  refusals: [endpoint_disabled, too_many_rotations]

webhook_endpoints_disable:
  description: >-
    Stops the endpoint, and cancels its pending deliveries. It cannot be enabled again. Disabling twice
    changes nothing.
  answers: {200: The disabled endpoint.}
