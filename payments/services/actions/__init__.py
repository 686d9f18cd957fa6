"""What a shop or a person asks for. Each entrance calls one function of one module here."""
