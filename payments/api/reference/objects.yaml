# What the API answers, by its name in the schema. `about` describes the object itself.
# Every `…Page` is described by `Page`, and every `…Event` by events.yaml.

Order:
  about: What a customer is to pay, and what has become of it. Amounts are in the minor unit.
  fields:
    id: PayOnce's id for the order. It starts with `ord_`.
    reference: Your own name for the order.
    status: >-
      `open` awaits payment, and `authorized` awaits your capture. `paid`, `partially_refunded` and
      `refunded` follow the refunds that have succeeded. `canceled` includes an order that expired.
    amount: What the customer is asked to pay.
    currency: &currency The ISO 4217 code.
    amount_paid: What was taken for the order, before refunds. A second payment never counts here.
    amount_refunded: The sum of its successful refunds. The refund of a second payment does not count.
    amount_disputed: What is in open or lost disputes. A Stripe inquiry does not count.
    capture: "`automatic`, or `manual` if a payment is only authorised until you capture it."
    description: What is being bought, or empty.
    customer: Who pays, as far as is known.
    country: Where the customer pays from, as two letters of ISO 3166, or empty.
    providers: The only accounts at which it may be paid. It is empty if any may take it.
    return_url: Where the payment page leads the customer afterwards, or empty.
    expires_at: When it stops taking checkouts, or null if it never does.
    attempts: Each way to pay that was offered, oldest first. At most one is live, and not always the last.
    pay_url: >-
      PayOnce's payment page for this order. Send the customer there. Only a key with `payments`, or the
      order's client token, is shown it.
    client_token: >-
      Lets a browser or an app read and check out this one order, in place of an API key. It is shown to
      the same callers as `pay_url`.
    created_at: &created When it was created.
    metadata: The JSON object that you gave. A client token is not shown it.
    commission_bps: >-
      Your commission on each split that has none of its own, in hundredths of a percent. A client token
      is not shown it.
    hold: Whether its shares were to be held until you release them. A client token is not shown it.
    splits: The sellers' parts. A client token is not shown them.
    external_payment: >-
      The payment, if it was made outside any provider, and otherwise null. A client token is not shown it.

Customer:
  about: The person who pays. After an erasure, nothing here identifies them.
  fields:
    email: Their email address, or empty.
    phone: Their number, or empty. It is in E.164 if PayOnce could convert it, and otherwise as typed.
    name: Their name, or empty.

Attempt:
  about: One way to pay an order, which is a provider's link or a Stripe PaymentIntent.
  fields:
    id: PayOnce's id for the attempt. It starts with `att_`.
    provider: The account at which it is paid.
    flow: "`hosted` has a `url`, and `embedded` has a `client_secret`."
    status: >-
      It is live while `starting` (the provider is being asked), `open` or `processing` (a payment is in
      progress). It ends as `succeeded` or `closed`. A checkout can reopen a `closed` one whose link the
      provider cannot close.
    url: >-
      Where to send the customer. It is null unless the attempt is hosted and live, and for a key without
      `payments`.
    client_secret: >-
      What Stripe.js needs. It is null unless the attempt is embedded and live, and for a key without
      `payments`.
    failure_code: The code of its latest decline or refusal, or empty. A decline leaves it payable.
    created_at: *created

Split:
  about: One seller's part of an order.
  fields:
    seller: &seller The seller's id.
    seller_reference: &seller_reference Your own name for the seller.
    amount: The seller's part, before commission.
    commission: What you keep of `amount`.
    net: What the seller earns, which is `amount` less `commission`. Refunds do not change it.
    refunded: The part of `amount` that has been refunded.
    released: Whether the share may be paid out once it is earned. It is false while it is held.

ExternalPayment:
  about: A payment that was made outside any provider, for the order's whole amount.
  fields:
    id: PayOnce's id for the payment. It starts with `pay_`.
    reference: Your own name for the payment.
    method: "`cash`, `bank_transfer` or `other`."
    collected_by: The id of the seller who took the money, or null if you did.
    created_at: When it was booked.

Checkout:
  about: An order, and the way to pay it.
  fields:
    order: The order as it is now.
    attempt: >-
      The attempt to show the customer. It is null only in a repeat, for an order that has ended without
      any attempt.

Refund:
  about: Money that goes back to a customer.
  fields:
    <<: &transfer
      reference: Your own name for it. One that PayOnce made starts with `payonce:`.
      status: >-
        `pending` includes an unknown outcome, and keeps the money reserved. `failed` means that nothing
        moved, or that the money came back, so it can follow `succeeded` days later.
      amount: In the currency's minor unit.
      currency: *currency
      origin: >-
        `requested` was asked for by you or your staff. `automatic` was made by PayOnce. `external` was
        paid by other means. `found` was made at the provider, and PayOnce learnt of it there.
      needs_review: Whether staff have an open case about it.
      waiting_for: >-
        Why a pending one has not been sent, or null. `pause` means that outgoing money or the seller is
        paused. `recovery` means that PayOnce is catching up after a restart or a restore. `balance` means
        that it may be more than is still owed. `new_destination` means that the seller's destination has
        just changed. `approval` means that a second person must approve it. `funds` means that the
        provider's balance cannot cover it. You have nothing to repeat.
      failure_code: >-
        Why it failed, and otherwise null. It is the provider's code, or one of PayOnce's. Never ask again
        after `paid_meanwhile`, `superseded` or `merged`, because another one has taken its place. After
        `possible_duplicate`, `lost_in_restore`, `reference_already_used`, `kept_payment_not_intact` or
        `withdrawn`, ask your staff whether it is still owed. After `amount_exceeds_refundable`, ask for
        what is left. After `destination_not_approved`, mend the destination. After `never_happened`, retry.
      retry_of: The id of the failed one that it retries or replaces, or null.
      external: Whether it was paid by other means, and only booked here.
      created_at: *created
    id: PayOnce's id for the refund. It starts with `ref_`.
    provider: The account that took the payment, or `external` if none did.
    order: The order's id, or null if the payment belongs to no order.
    reason: Why it was made, or empty.
    destination: The customer's wallet or bank account if it is sent as a payout, and otherwise null.
    repaid_by: The id of the seller who repaid the customer themselves, or null.
    surplus: >-
      Whether it returns a payment that never counted, such as a second one for the same order. Such a
      refund leaves the order as it is, so do not take the goods back.

Payout:
  about: Money that goes to a seller.
  fields:
    <<: *transfer
    id: PayOnce's id for the payout. It starts with `out_`.
    provider: The account that sends it, or `external` if it was paid by hand.
    order: For an automatic payout, the id of the latest order whose share it pays. Otherwise null.
    seller: The seller's id, or null if it was found at the provider and matches no seller.
    run: The id of the payout run that made it, or null.
    description: The text that goes to the seller, or empty.
    destination: Where it goes, which never changes. It is empty if it was paid by hand.

Seller:
  about: Someone who earns shares of your orders, and is paid them.
  fields:
    id: PayOnce's id for the seller. It starts with `sel_`.
    reference: *seller_reference
    name: The seller's name.
    provider: The account through which it is paid.
    destination: Where it is paid, in its provider's form and spelling.
    payouts: >-
      When it is paid. `manual` is on request. `scheduled` is by each payout run, and on request.
      `automatic` is as soon as a share is available. `paused` is not at all.
    balances: >-
      What can be paid out now, in minor units by currency. Pending payouts are already taken off. Below
      zero it is a debt, which later earnings repay.
    held: The shares that await their order's release, in minor units by currency.
    created_at: *created

Statement:
  about: A seller's balance in one currency over one period. Amounts are in the minor unit.
  fields:
    seller: *seller
    currency: *currency
    opening: The available balance at the start of the period. It is the same on every page.
    closing: The available balance at its end, which is `opening` plus the `amount` of every line.
    opening_held: The held shares at the start of the period.
    closing_held: The held shares at its end.
    results: This page's lines, oldest first.
    next: &next The address of the next page, or null if this is the last.

StatementLine:
  about: One change to a seller's balance, or to its held shares.
  fields:
    number: Its place among the seller's lines in this currency, from 1.
    created_at: When it was booked.
    type: >-
      What happened. A `sale` earns a share, and a `release` frees a held one. A `refund`, a `dispute`
      and a `payout` take money off, and each has a `…_returned` that gives it back. `cash_collected` and
      `cash_repaid` are a customer's money that the seller took or handed back. An `adjustment` is one
      that you booked. A `found_payment` matched no order, and finance gave it to the seller.
    description: Its cause, in words for the seller.
    amount: What it adds to the available balance. Below zero, it takes away.
    balance: The available balance after it.
    held: What it adds to the held shares. Below zero, it takes away.
    gross: For a share, or a part of one that is taken back, the amount before commission. Otherwise null.
    commission: Your commission on `gross`, with the same sign, or null.
    order: The id of its order, or null.
    order_reference: Your own name for that order, or null.
    subject: The id of the order, refund, dispute, payout or adjustment that caused it.
    reference: Your own name for that refund, payout or adjustment, or null.

Adjustment:
  about: A change to a seller's balance, such as a bonus or a penalty.
  fields:
    id: PayOnce's id for the adjustment. It starts with `adj_`.
    reference: Your own name for the adjustment.
    seller: *seller
    amount: In the currency's minor unit. Above zero the seller is owed more, and below zero less.
    currency: *currency
    reason: Why it was made.
    created_at: *created

RunSummary:
  about: A payout run, without its totals.
  fields: &run
    id: PayOnce's id for the run. It starts with `run_`.
    reference: Your own name for the run. One that a schedule or staff started begins with `payonce:`.
    status: >-
      While `preparing`, it reserves each seller's payout and sends none. While `paying`, some are pending
      or being retried. Once `finished`, each has succeeded or failed.
    currency: &run_currency The currency of the balances that it pays.
    minimum: &minimum The smallest balance that it pays, in the minor unit.
    description: The text that goes with each payout, or empty.
    created_at: *created

Run:
  about: A payout run, with its progress.
  fields:
    <<: *run
    waiting_for: "`recovery` while PayOnce is catching up and the run makes no payout. Otherwise null."
    sellers_done: How many sellers it has gone through, with those that it left out.
    sellers_to_come: How many sellers it has still to go through.
    pending: The payouts that have no outcome yet.
    succeeded: The payouts that have succeeded.
    failed: The payouts that have failed, and have not been retried in this run.
    to_retry: The failures that a retry of the run would try again.
    waiting: >-
      The pending payouts, by `reason`. That is a payout's `waiting_for`, or `queued` (awaits its turn),
      `unreachable` (will be tried again), `unknown` (being looked up) or `provider` (accepted there).
    left_out: &left_out The sellers who get nothing, and their balances, by their `reason`.

RunPreview:
  about: What a run would pay now. The run itself pays what is available when it comes to each seller.
  fields:
    preview: Always true. It tells a preview from a run.
    reference: The reference that you gave.
    currency: *run_currency
    minimum: *minimum
    existing_run: The id of the run that already has this reference, or null. If there is one, no other starts.
    count: How many sellers would be paid.
    amount: What they would be paid in all, in the minor unit.
    left_out: *left_out
    accounts: What the run would need at each account.
    results: The first 100 sellers, in order of reference.
    next: The address that lists the following sellers, or null if there are none.

RunOrPreview:
  about: A run or, if you asked for one, its preview.

Tally:
  about: A number of payouts, and their sum.
  fields:
    count: How many there are.
    amount: Their sum, in the currency's minor unit.

Group:
  about: The payouts, or the sellers, that share one reason.
  fields:
    count: How many there are.
    amount: The sum of those payouts, or of those sellers' balances, in the minor unit.
    reason: The code that they share.

Need:
  about: What a run needs at one provider account, and that account's balance.
  fields:
    provider: The account's name.
    count: How many payouts the run would send through it.
    amount: Their sum without fees, in the currency's minor unit.
    waiting: The sum of the other payouts that are accepted there, and not yet sent.
    fees: >-
      The fees on `amount` and `waiting`, estimated from earlier payouts. It is 0 until the account
      has made a payout.
    balance: What the account has available, less its payouts in flight, or null if that cannot be read.
    shortfall: What it lacks to cover `amount`, `waiting` and `fees`. It is null if the balance is unknown.
    balance_error: Why the balance cannot be read, or empty.

Planned:
  about: What a run would pay one seller.
  fields: &planned
    seller: *seller
    seller_reference: *seller_reference
    available: The seller's available balance when the run, or the preview, came to it.
    amount: What the seller gets, in the minor unit. It is 0 if the seller is left out.
    reason: >-
      Null if the seller simply gets its balance. It gets nothing with `nothing_owed`, `negative_balance`,
      `below_minimum`, `below_provider_minimum`, `seller_paused`, `payout_withdrawn`, `account_off`,
      `currency_not_supported` or `destination_not_supported`. With `held`, other shares await their
      release. With `payout_unknown`, an earlier payout's outcome is unknown, and that amount stays
      reserved. With `above_provider_maximum`, the rest waits for the next run. With `payout_failed`,
      the amount includes a failed payout's. With `already_sent`, the run had paid it before a restore.

RunLine:
  about: What a run did about one seller.
  fields:
    <<: *planned
    payout: The id of the seller's latest payout in this run, or null if it was left out.
    status: That payout's status, which is `pending`, `succeeded` or `failed`, or null.
    not_retried: Why a retry of the run skipped this seller, or empty.

Endpoint:
  about: An address of yours to which events are posted.
  fields: &endpoint
    id: PayOnce's id for the endpoint. It starts with `we_`.
    url: Where events are posted.
    scopes: It gets the events of these scopes, which are those of the API key that registered it.
    created_at: When it was registered. It gets the events from then on.
    disabled_at: When it was disabled, or null.

EndpointWithSecret:
  about: An endpoint, with the secret that has just been made for it.
  fields:
    <<: *endpoint
    secret: Verifies its deliveries, and starts with `whsec_`. Store it now, because no GET shows it.

Delivery:
  about: The sending of one event to one endpoint.
  fields:
    event: The event's id.
    endpoint: The endpoint's id.
    status: >-
      It is `pending` until your server answers with a 2xx, and then `delivered`. It is `failed` after three
      days of tries, and `canceled` if the endpoint was disabled first.
    tries: How many tries have been made since it was created or resent.
    last_error: Why the latest try failed. It is empty if none has, or once it is delivered.
    next_try_at: When it is next due, or null once it has ended.
    finished_at: When it ended, or null while it is pending.

Page:
  about: One page of a list.
  fields:
    results: Up to `limit` results, in the list's order.
    next: *next

Problem:
  about: Why a request was not carried out, in the form of RFC 9457.
  fields:
    type: Always `about:blank`. Go by `code`.
    title: The name of the HTTP status.
    status: The HTTP status.
    code: A stable name for the problem. Branch on this.
    detail: What went wrong and what to do, for a person. Its words may change.
    errors: With `invalid_request`, each field or parameter that is at fault.

Fault:
  about: One thing that is wrong with a request.
  fields:
    field: Its name or path, such as `splits.0.seller`, or `body` for the body as a whole.
    cause: What is wrong with it, for a person.
