import argparse
import os
import signal
import threading
from pathlib import Path

from .catalogue import BadAccounts
from .server import Handler, Server, Site
from .world import World


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m sandbox.providers",
        description="Run the fake providers on 127.0.0.1, with the accounts in PAYONCE_ACCOUNTS.",
    )
    parser.add_argument("--port", type=int, required=True, help="0 takes a free one")
    parser.add_argument("--data-dir", type=Path, required=True, help="where the books are kept")
    parser.add_argument("--service-url", required=True, help="where webhooks go")
    options = parser.parse_args()
    try:
        server = Server(("127.0.0.1", options.port), Handler)
    except OSError as error:
        parser.exit(1, f"Cannot listen on port {options.port}: {error.strerror}.\n")
    url = f"http://127.0.0.1:{server.server_port}"
    try:
        world = World(options.data_dir, url, options.service_url, os.environ)
    except BadAccounts as error:
        parser.exit(1, f"{error}\n")
    server.site = Site(world)
    # Everything is on disk already, so there is nothing to finish: do not wait for slow webhooks.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(url, flush=True)
    world.run()


if __name__ == "__main__":
    main()
