import re
from urllib.parse import urlsplit


def path_of(order):
    return urlsplit(order["pay_url"]).path


def shown(response):
    """The page's state, and the providers that it has buttons for."""
    assert response.status_code == 200
    state = re.search(r'data-state="(\w+)"', response.text)[1]
    return state, list(dict.fromkeys(re.findall(r'<button[^>]* value="(\w+)"', response.text)))
