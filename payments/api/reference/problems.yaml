# What each problem's `code` means, by status. A call names its own refusals in calls.yaml.
400:
  advice: The request is malformed. Mend it, and send it again. A POST can keep its key.
  codes:
    invalid_request: A field or parameter is missing, unknown or wrong, or names nothing that exists.
    idempotency_key_missing: The request has no Idempotency-Key header.
    idempotency_key_invalid: The key is not 1 to 255 visible ASCII characters.
401:
  advice: The caller is not known.
  codes:
    unauthenticated: The API key or client token is missing, unknown or revoked.
403:
  advice: The caller may not do this.
  codes:
    forbidden: The API key lacks a scope, or this call takes no client token.
404:
  advice: There is no such object.
  codes:
    not_found: Nothing that this caller may see has this id.
409:
  advice: >-
    With `Retry-After`, wait and retry with the same key. Without it, this is the final answer for
    this key.
  codes:
    request_in_progress: The first request with this key is still running. Retry with the same key.
    payment_in_progress: >-
      A payment, capture or cancellation of the order is under way. Retry with the same key.
    reference_conflict: The reference already names an object with other terms.
    order_already_paid: The order is paid, perhaps a moment ago, or its money is already authorised.
    order_not_payable: >-
      The order cannot take this payment or capture. It is cancelled or has expired, holds a wrong
      amount that has not been refunded, or has nothing authorised.
    order_not_paid: The order is not paid, so it has no shares to release.
    checkout_superseded: A later checkout of the order took over before this one finished.
    too_many_attempts: >-
      The order cannot have a new link. Either it has had 25 attempts, or it has had at least 15 and
      the last one at this account is too recent. Nothing was closed, and its `pay_url` offers what can
      still be used. Wait as long as `detail` says and use a new key, or cancel the order and create a
      new one.
    amount_mismatch: The amount is not the order's, or is more than was authorised.
    amount_exceeds_refundable: >-
      That is more than is left of the payment, or of a share. Pending refunds count, and so do open
      and lost disputes. An unpaid order has nothing to refund.
    refund_not_failed: The refund has not failed for good, or was made at the provider.
    refund_already_made: Another refund is, or may be, the same money.
    insufficient_balance: The amount is more than the seller's available balance.
    seller_paused: The seller's payouts are paused.
    payout_not_failed: The payout has not failed, or belongs to no seller.
    payout_already_made: Its money has reached the seller as another payout.
    not_supported_by_provider: >-
      The account is not set up or is ruled out, or cannot handle this currency, amount, country,
      method, flow or destination. Nothing was sent.
    provider_refused: >-
      The provider said no, or did not let the request finish in time. Start again with a new key.
    request_abandoned: >-
      The request could not be finished in ten minutes. Read the present state, then start again
      with a new key.
    endpoint_disabled: The endpoint is disabled. Register a new one.
    too_many_rotations: The secret has already been rotated ten times in 24 hours.
413:
  advice: The body is too large.
  codes:
    request_too_large: The body is larger than 256 KiB.
415:
  advice: The body is not JSON.
  codes:
    unsupported_media_type: The Content-Type is not application/json.
422:
  advice: Send the first request unchanged, or this one under a new key.
  codes:
    idempotency_key_reused: This key was already used for a different request.
429:
  advice: Wait for `Retry-After`, then send the same request again.
  codes:
    rate_limited: This API key or client token has made too many requests in this minute.
500:
  advice: Send the same request again. Nothing is done twice.
  codes:
    internal_error: PayOnce had an internal error.
503:
  advice: Wait for `Retry-After`, then send the same request again. A POST keeps its key.
  codes:
    service_unavailable: The service could not finish the request just now.
    provider_unavailable: The provider has not answered yet.
