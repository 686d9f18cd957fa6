"""The back-office's pages and actions for payments. `config.backoffice` puts them on the site."""
