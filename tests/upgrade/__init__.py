"""A database that the release filled, migrated and then served by today's code.

`released/` runs in a subprocess under the release's code, and imports the release's module names.
All else here knows today's code only from outside: HTTP, commands, task names and the test shop.

To add a situation, write a function under `@settled` or `@in_flight` in `released/`. Whatever it
makes is then read, replayed and opened with the rest. What it returns is in `shop.old[its name]`,
for a check of its own in `test_upgrade.py`.
"""
