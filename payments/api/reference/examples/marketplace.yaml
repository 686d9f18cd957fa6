# A marketplace with one seller in Dakar. It follows orders.yaml, and has the same form.

seller:
  call: sellers_create
  summary: A seller in Dakar who is paid on Wave
  body:
    reference: dakar-workshop
    name: Example workshop, Dakar
    provider: wave
    destination: {mobile: "+221 77 000 00 00"}
    payouts: scheduled
  status: 201
  answer: &seller
    id: &seller_id sel_9bf31c7ff062536a96d3c8bd1f8f2ff3
    reference: dakar-workshop
    name: Example workshop, Dakar
    provider: wave
    destination: &wallet {mobile: "+221770000000"}
    payouts: scheduled
    balances: {}
    held: {}
    created_at: &time "2027-01-05T09:30:00.208000Z"

sellers:
  call: sellers_list
  summary: The latest sellers
  query: {limit: 20}
  answer: {results: [*seller], next: null}

seller_change:
  call: sellers_change
  summary: A new name
  id: *seller_id
  body: {name: "Example tailors, Dakar"}
  answer: &renamed {<<: *seller, name: "Example tailors, Dakar"}

seller.updated:
  event:
    {id: evt_c74d97b01eae557e84aa9d5bade97baf, type: seller.updated, created_at: *time, data: *renamed}

shared_order:
  call: orders_create
  summary: A seller's share, held until delivery (create the seller first)
  body:
    reference: cart-1044
    amount: 25000
    currency: XOF
    splits: [{seller: dakar-workshop, amount: 20000}]
    commission_bps: 1000
    hold: true
  status: 201
  answer: &order
    id: &order_id ord_70efdf2ec9b056079795c442636b55fb
    reference: cart-1044
    status: open
    amount: 25000
    currency: XOF
    amount_paid: 0
    amount_refunded: 0
    amount_disputed: 0
    capture: automatic
    description: ""
    customer: {email: "", phone: "", name: ""}
    country: ""
    providers: []
    return_url: ""
    expires_at: null
    attempts: []
    pay_url: https://pay.example.com/pay/ord_70efdf2ec9b056079795c442636b55fb/6f4922f455685161a8cdf4ad2299f6d2
    client_token: ct_ord_70efdf2ec9b056079795c442636b55fb_1f0e3dad99905345b7439f8ffabdffc4
    created_at: *time
    metadata: {}
    commission_bps: 1000
    hold: true
    splits:
      - &split
        seller: *seller_id
        seller_reference: dakar-workshop
        amount: 20000
        commission: 2000
        net: 18000
        refunded: 0
        released: false
    external_payment: null

cash:
  call: orders_record_payment
  summary: Cash on delivery
  id: *order_id
  body: {reference: receipt-2207, method: cash}
  status: 201
  answer: &paid
    <<: *order
    status: paid
    amount_paid: 25000
    external_payment:
      id: pay_98f137082101549587be6106a3b84d1a
      reference: receipt-2207
      method: cash
      collected_by: null
      created_at: *time

release:
  call: orders_release
  summary: One seller's share, after delivery
  id: *order_id
  body: {seller: dakar-workshop}
  answer: {<<: *paid, splits: [{<<: *split, released: true}]}

seller_with_balance:
  call: sellers_retrieve
  summary: A seller who is owed 18 000 XOF
  id: *seller_id
  answer: {<<: *renamed, balances: {XOF: 18000}, held: {XOF: 0}}

statement:
  call: sellers_statement
  summary: A share that was held, then released
  id: *seller_id
  query: {currency: XOF}
  answer:
    seller: *seller_id
    currency: XOF
    opening: 0
    closing: 18000
    opening_held: 0
    closing_held: 0
    results:
      - &line
        number: 1
        created_at: *time
        type: sale
        description: Sale (held share)
        amount: 0
        balance: 0
        held: 18000
        gross: 20000
        commission: 2000
        order: *order_id
        order_reference: cart-1044
        subject: *order_id
        reference: null
      - <<: *line
        number: 2
        type: release
        description: Held share released
        amount: 18000
        balance: 18000
        held: -18000
        gross: null
        commission: null
    next: null

bonus:
  call: adjustments_create
  summary: A bonus of 12 000 XOF
  body:
    reference: bonus-2027-01
    seller: dakar-workshop
    amount: 12000
    currency: XOF
    reason: Best seller of the month
  status: 201
  answer: &bonus
    id: &bonus_id adj_3c59dc048e8850243be8079a5c74d079
    reference: bonus-2027-01
    seller: *seller_id
    amount: 12000
    currency: XOF
    reason: Best seller of the month
    created_at: *time

adjustments:
  call: adjustments_list
  summary: The latest adjustments
  query: {limit: 20}
  answer: {results: [*bonus], next: null}

adjustment:
  call: adjustments_retrieve
  summary: A bonus
  id: *bonus_id
  answer: *bonus

payout:
  call: payouts_create
  summary: 10 000 XOF to the seller's Wave wallet
  body:
    reference: advance-58
    seller: dakar-workshop
    amount: 10000
    currency: XOF
    description: Advance for January
  status: 202
  answer: &payout
    id: &payout_id out_b6d767d2f8ed5d21a44b0e5886680cb9
    reference: advance-58
    status: pending
    amount: 10000
    currency: XOF
    provider: wave
    origin: requested
    order: null
    needs_review: false
    waiting_for: null
    failure_code: null
    retry_of: null
    external: false
    created_at: *time
    seller: *seller_id
    run: null
    description: Advance for January
    destination: *wallet

payouts:
  call: payouts_list
  summary: The latest payouts
  query: {limit: 20}
  answer: {results: [*payout], next: null}

failed_payout:
  call: payouts_retrieve
  summary: A payout that Wave refused
  id: *payout_id
  answer: &failed_payout
    {<<: *payout, status: failed, failure_code: recipient-limit-exceeded, needs_review: true}

payout.failed:
  event:
    {id: evt_37693cfc748059e49d87b8c7d8b9aacd, type: payout.failed, created_at: *time, data: *failed_payout}

payout_retry:
  call: payouts_retry
  summary: The retry of a payout that Wave refused
  id: *payout_id
  status: 202
  answer: &second_payout
    <<: *payout
    id: out_1ff1de774005581a93f42943881c655f
    reference: payonce:retry:out_b6d767d2f8ed5d21a44b0e5886680cb9
    retry_of: *payout_id

payout.succeeded:
  event:
    id: evt_8e296a067a3753370ded05f5a3bf3ec1
    type: payout.succeeded
    created_at: *time
    data: {<<: *second_payout, status: succeeded}

run_preview:
  call: payout_runs_create
  summary: A preview of this week's run
  body: {reference: week-2027-01, currency: XOF, minimum: 5000, preview: true}
  answer:
    preview: true
    reference: week-2027-01
    currency: XOF
    minimum: 5000
    existing_run: null
    count: 1
    amount: 20000
    left_out: []
    accounts:
      - {provider: wave, count: 1, amount: 20000, waiting: 0, fees: 0, balance: 350000,
         shortfall: 0, balance_error: ""}
    results:
      - &planned
        {seller: *seller_id, seller_reference: dakar-workshop, available: 20000, amount: 20000,
         reason: null}
    next: null

planned_sellers:
  call: payout_runs_preview
  summary: Balances of at least 5 000 XOF
  query: {currency: XOF, minimum: 5000}
  answer: {results: [*planned], next: null}

run:
  call: payout_runs_create
  summary: This week's run
  body: {reference: week-2027-01, currency: XOF, minimum: 5000, description: Sales of week 1}
  status: 202
  answer: &run
    <<: &summary
      id: &run_id run_4e732ced3463506de0ca9a15b6153677
      reference: week-2027-01
      status: preparing
      currency: XOF
      minimum: 5000
      description: Sales of week 1
      created_at: *time
    waiting_for: null
    sellers_done: 0
    sellers_to_come: 1
    pending: &none {count: 0, amount: 0}
    succeeded: *none
    failed: *none
    to_retry: *none
    waiting: []
    left_out: []

runs:
  call: payout_runs_list
  summary: The latest runs
  query: {limit: 20}
  answer: {results: [*summary], next: null}

run_retry:
  call: payout_runs_retry
  summary: A run with one failure
  id: *run_id
  status: 202
  answer:
    <<: *run
    status: paying
    sellers_done: 1
    sellers_to_come: 0
    failed: &one {count: 1, amount: 20000}
    to_retry: *one

finished_run:
  call: payout_runs_retrieve
  summary: A run that has paid its one seller
  id: *run_id
  answer: {<<: *run, status: finished, sellers_done: 1, sellers_to_come: 0, succeeded: *one}

run_sellers:
  call: payout_runs_sellers
  summary: A seller who was paid
  id: *run_id
  query: {limit: 20}
  answer:
    results:
      - {<<: *planned, payout: out_02e74f10e0325ad868d138f2b4fdd6f0, status: succeeded, not_retried: ""}
    next: null
