"""Importing sellers and their opening balances from a spreadsheet.

`sheet` reads a file's cells, `rows` reads what they say, and `plan` compares that with the
database and carries it out.
"""
