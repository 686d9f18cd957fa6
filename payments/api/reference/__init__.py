"""The words and examples of the API reference, and the code that puts them into the schema.

The views and serializers give the shapes. What a user reads is in the YAML files here, and
tests/payments/api/test_reference.py says what a new call or field still lacks.
"""
