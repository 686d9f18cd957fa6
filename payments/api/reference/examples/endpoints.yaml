# A shop's endpoint. It follows marketplace.yaml, and has the same form.

endpoint:
  call: webhook_endpoints_create
  summary: A shop's receiver
  body: {url: "https://shop.example.com/payonce"}
  status: 201
  answer:
    <<: &endpoint
      id: &endpoint_id we_33e75ff09dd641bbe69f351039152189
      url: https://shop.example.com/payonce
      scopes: [payments, refunds, payouts]
      created_at: &time "2027-01-06T08:00:00.153000Z"
      disabled_at: null
    secret: whsec_ZXhhbXBsZQ==

endpoints:
  call: webhook_endpoints_list
  summary: The latest endpoints
  query: {limit: 20}
  answer: {results: [*endpoint], next: null}

one_endpoint:
  call: webhook_endpoints_retrieve
  summary: An endpoint in use
  id: *endpoint_id
  answer: *endpoint

resend:
  call: webhook_endpoints_resend
  summary: An earlier event (put in the id of one of yours)
  id: *endpoint_id
  body: {event: &event_id evt_6f1c0d0a52b75f0e9a3c41d8e07b2a19}
  status: 202
  answer: &delivery
    event: *event_id
    endpoint: *endpoint_id
    status: pending
    tries: 0
    last_error: ""
    next_try_at: *time
    finished_at: null

deliveries:
  call: webhook_endpoints_deliveries
  summary: A delivery that is due
  id: *endpoint_id
  query: {limit: 20}
  answer: {results: [*delivery], next: null}

rotation:
  call: webhook_endpoints_rotate
  summary: A new secret
  id: *endpoint_id
  answer: {<<: *endpoint, secret: whsec_YW5vdGhlcg==}

disabling:
  call: webhook_endpoints_disable
  summary: An endpoint that is no longer used
  id: *endpoint_id
  answer: {<<: *endpoint, disabled_at: *time}
