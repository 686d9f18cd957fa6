# Parameters that mean the same in every call. A call's own are in calls.yaml, and come first.
Idempotency-Key: >-
  Names this request, in 1 to 255 visible ASCII characters. Make a new one, such as a UUID, for each
  thing that you mean to do, and send the same one on every retry. On this page, change it whenever
  you change the body or the id, or want a fresh answer.
limit: The most results on one page.
cursor: Where the page starts. Do not make one up, but follow `next` as it is given.
reference: Only the one with exactly this reference.
created_from: >-
  Only what was created from this day or time on. Give a time with its zone (`2027-01-31T18:00:00Z`),
  or a date (`2027-01-31`), which is a day in the service's time zone.
created_to: >-
  Only what was created up to and including this day or time. A date means that whole day, in the
  service's time zone.
