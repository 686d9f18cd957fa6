"""The back-office: its site, sign-in, roles, and the pages that span several apps."""
