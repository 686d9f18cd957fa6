"""The back-office: every staff page, role and sign-in."""
