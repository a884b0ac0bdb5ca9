"""The site on a free loopback port, with every layer that a user's has."""

import threading
from contextlib import contextmanager

import httpx

from datasette_backtrail.server.app import create_app, create_server, listen
from datasette_backtrail.server.login import HOST, load_token, login_address, secret_path
from datasette_backtrail.server.site import Site


class RunningSite:
    """`get` sends the token; `stranger` is a client that has none."""

    def __init__(self, state, token, port):
        self.state, self.token, self.port = state, token, port
        self.url = f"http://{HOST}:{port}"
        self.secret_path = secret_path(token, port)
        self.login_url = login_address(token, port)
        self.stranger = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)

    def get(self, path, status=200, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        response = self.stranger.get(path, headers=headers, **options)
        assert response.status_code == status, f"{path}: {response.status_code} {response.text[-3000:]}"
        return response


@contextmanager
def running_site(folder, port=0, **options):
    """The folder must hold an index. Nothing keeps it current: the test ingests when it wants to."""
    state, token = Site(folder, **options), load_token(folder)
    with listen(port) as listener:
        site = RunningSite(state, token, listener.getsockname()[1])
        server = create_server(create_app(state, token, site.port))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with site.stranger:
                yield site
        finally:
            server.should_exit = True
            thread.join()
