"""One module for each part of the site. `backoffice.urls` puts them on it."""
