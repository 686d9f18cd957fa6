"""The payment providers: one interface, one adapter each. They know no models."""
