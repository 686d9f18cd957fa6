from payonce_contracts.fixtures import contract_fakes, counter, read_notifications  # noqa: F401

# Another package, with tests of its own: see test_another_package.py.
collect_ignore = ["tiny"]
