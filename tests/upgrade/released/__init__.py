"""The filling script. It runs under the release's code: every import here names a released module.

So a rename in today's code must leave this folder alone.
"""
