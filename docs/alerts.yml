# Prometheus alert rules for PayOnce. docs/runbook.md says what to do about each.
# Every web server reports the whole installation, so the rules take the max across instances.
groups:
  - name: payonce
    rules:
      - alert: PayOnceDown
        expr: max(up{job="payonce"}) == 0 or absent(up{job="payonce"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No web server answers /metrics. The web servers or PostgreSQL may be down.

      - alert: PayOncePartStopped
        expr: max by (part) (payonce_running) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.part }} has stopped. If the worker and beat both have, check Redis."

      - alert: PayOnceStuckKeys
        expr: max(payonce_stuck_keys) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Requests are still unfinished more than a minute after they began.

      - alert: PayOnceUnknownOperations
        expr: max(payonce_unknown_operations) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: PayOnce does not know whether a call to a provider took effect.

      - alert: PayOnceInboxLag
        expr: max(payonce_inbox_lag_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A provider's webhook has waited over five minutes to be processed.

      - alert: PayOnceProviderErrors
        expr: |
          sum by (provider) (max by (provider, result) (
            increase(payonce_provider_calls_total{result!~"ok|rejected"}[10m])))
          > clamp_min(0.2 * sum by (provider) (max by (provider, result) (
            increase(payonce_provider_calls_total[10m]))), 4)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 20% of calls to {{ $labels.provider }} fail."

      - alert: PayOnceProviderSlow
        expr: |
          histogram_quantile(0.95, max by (provider, le) (
            rate(payonce_provider_call_seconds_bucket[10m]))) > 5
          and max by (provider) (increase(payonce_provider_call_seconds_count[10m])) >= 20
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 5% of calls to {{ $labels.provider }} take more than 5 seconds."

      - alert: PayOnceOpenCases
        expr: sum(max by (kind) (payonce_open_cases)) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Open cases have been waiting for staff for an hour.

      - alert: PayOnceParkedWebhooks
        expr: max(payonce_parked_webhooks) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Providers' webhooks could not be processed, and were set aside for staff.

      - alert: PayOnceFailingDeliveries
        expr: max(payonce_failing_deliveries) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A shop's endpoint is not accepting its events.

      - alert: PayOnceRestored
        expr: max(payonce_restored) == 1
        labels: {severity: page}
        annotations:
          summary: The database has been restored. Refunds and payouts wait until a person ends the recovery.

      - alert: PayOnceRecoverySlow
        expr: max(payonce_recovering) == 1 and max(payonce_restored) == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A provider's lists are still unread after a restart. Its refunds and all payouts wait.

      - alert: PayOnceReconciliationOverdue
        expr: max(payonce_reconciliation_overdue_seconds) > 3 * 3600
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The nightly reconciliation has not succeeded, three hours after it was due.

      - alert: PayOncePaused
        expr: max(payonce_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Refunds and payouts have been paused for an hour.

      # The rules below need a minimum of traffic, or one retry on a quiet night would fire them.
      - alert: PayOnceReplayRateHigh
        expr: |
          max(increase(payonce_key_requests_total{outcome="replayed"}[30m]))
          > clamp_min(0.05 * sum(max by (outcome) (increase(payonce_key_requests_total[30m]))), 10)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over 5% of requests are replays. Clients may not be receiving their answers.

      - alert: PayOnceKeyReuseHigh
        expr: |
          max(increase(payonce_key_requests_total{outcome="reused"}[30m]))
          > clamp_min(0.001 * sum(max by (outcome) (increase(payonce_key_requests_total[30m]))), 2)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over 0.1% of requests get 422. A client uses one key for different requests.

      - alert: PayOnceMiddlewareSlow
        expr: |
          histogram_quantile(0.95, max by (le) (
            rate(payonce_key_middleware_seconds_bucket[10m]))) > 0.005
          and max(increase(payonce_key_middleware_seconds_count[10m])) >= 100
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: The idempotency middleware adds over 5 ms at the 95th percentile.

      - alert: PayOnceDuplicateWebhooks
        expr: |
          max by (provider) (increase(payonce_duplicate_webhooks_total[30m]))
          > clamp_min(0.25 * max by (provider) (increase(payonce_webhooks_total[30m])), 20)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 25% of {{ $labels.provider }}'s webhooks are duplicates. It may not be receiving PayOnce's answers."

      # Anyone can post to a webhook address, so this fires only if most webhooks are refused.
      - alert: PayOnceWebhooksRefused
        expr: |
          max by (provider) (increase(payonce_refused_webhooks_total[30m]))
          > clamp_min(max by (provider) (increase(payonce_webhooks_total[30m])), 2)
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Most of {{ $labels.provider }}'s webhooks are refused. Its webhook secret may be wrong."
