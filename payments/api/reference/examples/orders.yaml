# A shop's orders, in an order that works. A test sends each request, and compares each answer and
# event, ids and times aside. A call's first example is the one that the page fills in.

order:
  call: orders_create
  summary: An order of 25 000 XOF in Senegal
  body:
    reference: cart-1042
    amount: 25000
    currency: XOF
    description: Two wax print dresses
    customer: {email: customer@example.com, phone: 77 123 45 67}
    country: SN
    return_url: https://shop.example.com/orders/1042
    metadata: {delivery: Dakar Plateau}
  status: 201
  answer: &order
    id: &order_id ord_7c9e6679742540de944be07fc1f90ae7
    reference: cart-1042
    status: open
    amount: 25000
    currency: XOF
    amount_paid: 0
    amount_refunded: 0
    amount_disputed: 0
    capture: automatic
    description: Two wax print dresses
    customer: {email: customer@example.com, phone: "+221771234567", name: ""}
    country: SN
    providers: []
    return_url: https://shop.example.com/orders/1042
    expires_at: null
    attempts: []
    pay_url: https://pay.example.com/pay/ord_7c9e6679742540de944be07fc1f90ae7/5d41402abc4b4a76b9719d911017c592
    client_token: ct_ord_7c9e6679742540de944be07fc1f90ae7_9a0364b9e99b4480bd25e1f0284c8555
    created_at: &time "2027-01-04T10:12:00.412000Z"
    metadata: {delivery: Dakar Plateau}
    commission_bps: 0
    hold: false
    splits: []
    external_payment: null

orders:
  call: orders_list
  summary: The latest orders
  query: {limit: 20}
  answer: {results: [*order], next: null}

checkout:
  call: checkout_create
  summary: A Wave link
  body: {order: cart-1042, provider: wave}
  answer:
    order:
      <<: *order
      attempts:
        - &attempt
          id: att_16fd27068baf433b82eb8c7fada847da
          provider: wave
          flow: hosted
          status: open
          url: https://pay.wave.com/c/cos-18qq25rgr100a
          client_secret: null
          failure_code: ""
          created_at: *time
    attempt: *attempt

paid_order:
  call: orders_retrieve
  summary: An order that was paid with Wave
  id: *order_id
  answer: &paid
    <<: *order
    status: paid
    amount_paid: 25000
    attempts: [{<<: *attempt, status: succeeded, url: null}]

order.paid:
  event: &event
    {id: evt_6f1c0d0a52b75f0e9a3c41d8e07b2a19, type: order.paid, created_at: *time, data: *paid}

events:
  call: events_list
  summary: The first events
  query: {limit: 20}
  answer: {results: [*event], next: null}

refund:
  call: refunds_create
  summary: A whole refund
  body: {order: cart-1042, reference: return-311, reason: The dresses were returned}
  status: 202
  answer: &refund
    id: &refund_id ref_886313e13b8a53729b900c9aee199e5d
    reference: return-311
    status: pending
    amount: 25000
    currency: XOF
    provider: wave
    origin: requested
    order: *order_id
    needs_review: false
    waiting_for: null
    failure_code: null
    retry_of: null
    external: false
    created_at: *time
    reason: The dresses were returned
    destination: null
    repaid_by: null
    surplus: false

refunds:
  call: refunds_list
  summary: The latest refunds
  query: {limit: 20}
  answer: {results: [*refund], next: null}

failed_refund:
  call: refunds_retrieve
  summary: A refund that Wave refused
  id: *refund_id
  answer: &failed_refund {<<: *refund, status: failed, failure_code: checkout-refund-failed}

refund.failed:
  event:
    {id: evt_0b7e3c5d19a45c62b1f08d4e7a9c2f31, type: refund.failed, created_at: *time, data: *failed_refund}

refund_retry:
  call: refunds_retry
  summary: The retry of a refund that Wave refused
  id: *refund_id
  status: 202
  answer: &second_refund
    <<: *refund
    id: ref_3f2504e04f8951d39a0c0305e82c3301
    reference: payonce:retry:ref_886313e13b8a53729b900c9aee199e5d
    retry_of: *refund_id

refund.succeeded:
  event:
    id: evt_c4a1f7e2903b5d18a6e25b7c0d9f3e44
    type: refund.succeeded
    created_at: *time
    data: {<<: *second_refund, status: succeeded}

plain_order:
  call: orders_create
  summary: The fewest fields
  body: {reference: cart-1043, amount: 7500, currency: XOF}
  status: 201
  answer: &plain
    <<: *order
    id: &plain_id ord_2b1e9c04d7a35f68b0c4e19a5d7f3c82
    reference: cart-1043
    amount: 7500
    description: ""
    customer: {email: "", phone: "", name: ""}
    country: ""
    return_url: ""
    pay_url: https://pay.example.com/pay/ord_2b1e9c04d7a35f68b0c4e19a5d7f3c82/e4da3b7fbbce5345b7772b0674a318d5
    client_token: ct_ord_2b1e9c04d7a35f68b0c4e19a5d7f3c82_1679091c5a885faf8fb5e6087eb1b2dc
    metadata: {}

cancellation:
  call: orders_cancel
  summary: An order that nobody paid
  id: *plain_id
  status: 202
  answer: &canceled {<<: *plain, status: canceled}

order.canceled:
  event:
    {id: evt_91d2b6f04e7c5a39b8d15f2c6a0e7b53, type: order.canceled, created_at: *time, data: *canceled}

booking:
  call: orders_create
  summary: A card payment to capture later
  body: {reference: booking-87, amount: 60000, currency: XOF, capture: manual, providers: [stripe]}
  status: 201
  answer: &booking
    <<: *plain
    id: &booking_id ord_a87ff679a2f3571d9181a67b7542122c
    reference: booking-87
    amount: 60000
    capture: manual
    providers: [stripe]
    pay_url: https://pay.example.com/pay/ord_a87ff679a2f3571d9181a67b7542122c/8f14e45fceea567a9a36dedd4bea2543
    client_token: ct_ord_a87ff679a2f3571d9181a67b7542122c_c9f0f895fb985b9199f51fd0297e236d

card_checkout:
  call: checkout_create
  summary: A PaymentIntent for Stripe.js
  body: {order: booking-87, provider: stripe, flow: embedded, amount: 60000}
  answer:
    order:
      <<: *booking
      attempts:
        - &intent
          <<: *attempt
          id: att_45c48cce2e2d5fbdaa1afc51c7c6ad26
          provider: stripe
          flow: embedded
          url: null
          client_secret: pi_3QxExample_secret_Example
    attempt: *intent

capture:
  call: orders_capture
  summary: 45 000 of the 60 000 XOF that are authorised
  id: *booking_id
  body: {amount: 45000}
  status: 202
  answer: &authorized
    <<: *booking
    status: authorized
    attempts: [{<<: *intent, status: succeeded, client_secret: null}]

order.authorized:
  event:
    {id: evt_d3d9446802a45259b55d38e6d163e820, type: order.authorized, created_at: *time, data: *authorized}

order.disputed:
  event:
    id: evt_6512bd43d9ca56e0ac990b0a82652dca
    type: order.disputed
    created_at: *time
    data: &disputed {<<: *authorized, status: paid, amount_paid: 45000, amount_disputed: 45000}

dispute.lost:
  event:
    {id: evt_c20ad4d76fe957598a27a0c99bff6710, type: dispute.lost, created_at: *time, data: *disputed}

dispute.won:
  event:
    id: evt_c51ce410c124510e8db5e4b97fc2af39
    type: dispute.won
    created_at: *time
    data: {<<: *disputed, amount_disputed: 0}

partial_refund:
  call: refunds_create
  summary: A part of a card payment
  body: {order: booking-87, reference: return-312, amount: 5000}
  status: 202
  answer:
    <<: *refund
    id: ref_aab3238922bc525a8f606eb525ffdc56
    reference: return-312
    amount: 5000
    provider: stripe
    order: *booking_id
    reason: ""
