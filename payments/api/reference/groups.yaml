# The page's sections, in order. `id` describes the id in their paths.
orders:
  description: What a customer is to pay. An order is paid once, however often the customer tries.
  id: The order's `id`, which starts with `ord_`. You cannot use your reference here.
checkout:
  description: A link at one provider, for a shop that shows its own payment buttons.
refunds:
  description: Money that goes back to a customer.
  id: The refund's `id`, which starts with `ref_`.
sellers:
  description: Those who earn shares of a marketplace's orders.
  id: The seller's `id`, which starts with `sel_`. You cannot use your reference here.
adjustments:
  description: Bonuses, penalties and opening balances.
  id: The adjustment's `id`, which starts with `adj_`.
payouts:
  description: Money that goes to a seller.
  id: The payout's `id`, which starts with `out_`.
payout-runs:
  description: Paying every scheduled seller at once.
  id: The run's `id`, which starts with `run_`.
events:
  description: What has happened. Poll this list, or have the events sent to an endpoint.
webhook-endpoints:
  description: The addresses to which PayOnce sends your events.
  id: The endpoint's `id`, which starts with `we_`.
