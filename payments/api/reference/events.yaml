about: >-
  A change that concerns you. It is written in the same transaction as that change. Its `type` says
  what its `data` is.

fields:
  id: Starts with `evt_`. It is the same in the list and on every delivery, so use it to spot a repeat.
  type: What happened.
  created_at: When it was written.
  data: >-
    The whole object as the API showed it then. An event from an earlier release lacks the fields that
    have been added since.

types:
  order.paid:
    data: Order
    means: The money is in, so fulfil the order. There is one for each order, however often the customer paid.
  order.authorized:
    data: Order
    means: The customer's money is held, and waits for your capture.
  order.canceled:
    data: Order
    means: The order was cancelled or expired, or its authorisation lapsed.
  order.disputed:
    data: Order
    means: >-
      The customer disputes the payment. A Stripe inquiry does not count in `amount_disputed`. The
      event comes again if the inquiry becomes a chargeback.
  dispute.won:
    data: Order
    means: A dispute has ended in your favour, and its amount has left `amount_disputed`.
  dispute.lost:
    data: Order
    means: A dispute has ended against you, and its amount stays in `amount_disputed`.
  refund.succeeded:
    data: Refund
    means: The customer has been repaid. If `surplus` is true, the order stays as it is.
  refund.failed:
    data: Refund
    means: The refund was not made, or came back after it had succeeded. `failure_code` says why.
  payout.succeeded:
    data: Payout
    means: The seller has been paid.
  payout.failed:
    data: Payout
    means: >-
      The payout was not made, or came back after it had succeeded. Its amount is in the seller's
      balance again, and `failure_code` says why.
  seller.updated:
    data: Seller
    means: The seller's name, provider, destination or `payouts` has changed.

delivery:
  summary: An event, posted to your endpoint
  description: >-
    Verify the signature over the raw body with a Standard Webhooks library, or with the Python client's
    `verify_event`. Deliveries can repeat and come out of order, so record your action under a
    unique key, and answer only after that commits.
  headers:
    webhook-id: The event's `id`.
    webhook-timestamp: The Unix time of this try, in seconds.
    webhook-signature: >-
      `v1,` and the Base64 HMAC-SHA256 of `id.timestamp.body`. There is one for each secret in force,
      separated by spaces.
  answers:
    2XX: You have taken the event. Answer within 30 seconds. The body is not read.
    default: >-
      Any other answer, or none, is tried again after 10 seconds, then less often, down to once an hour,
      for three days.
