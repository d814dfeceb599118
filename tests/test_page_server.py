"""Who gets an answer from the page's server, which these tests start on the loopback interface."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from browsing import serving
from command import cells, column, write
from starlette.testclient import TestClient

from levelvote._page.server import App, listen


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with serving("label", write(cells(), folder / "t.csv"), "-o", folder / "l.csv") as address:
        yield urlsplit(address), folder


def ask(address, path, body=None, **headers):
    connection = HTTPConnection(address.netloc)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(ValueError, match=f"Cannot listen on port {port}"):
            listen(port)


@pytest.mark.parametrize("path", ["", "app.js", "api/state"])
def test_every_request_needs_the_token_and_the_own_host_and_origin(served, path):
    address, _ = served
    body, whole = {"tab": "one"} if "api" in path else None, address.path + path
    assert ask(address, whole, body, Origin=f"http://{address.netloc}").status == 200
    for wrong in ("/", "//", "/%C3%A9/", address.path[:-2] + "/"):
        assert ask(address, wrong + path, body).status == 403
    assert ask(address, whole, body, Host=f"other.invalid:{address.port}").status == 403
    for origin in ("http://other.invalid", "http://127.0.0.1", "null"):
        assert ask(address, whole, body, Origin=origin).status == 403


@pytest.mark.parametrize("path", ["t.csv", "../server.py", "..%2Fserver.py", "%2e%2e"])
def test_no_other_file_is_served(served, path):
    assert ask(served[0], served[0].path + path).status == 404


def test_the_page_may_load_nothing_from_elsewhere(served):
    policy = ask(served[0], served[0].path).getheader("Content-Security-Policy")
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "blob:", "data:"}


def test_the_address_for_the_browser_works_once():
    app = App(None, 8000)
    client = TestClient(app)  # in this process
    assert client.get(app.single_use_address).url == app.address
    assert client.get(app.single_use_address).status_code == 403


def test_labels_that_come_at_once_are_all_kept(served):
    address, folder = served

    def label(row):
        body = {"tab": str(row), "row": row, "name": "B cell", "was": None}
        return ask(address, f"{address.path}api/label", body).status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(label, range(10, 40))) == {200}
    assert sorted(map(int, column("levelvote_row", folder / "l.csv"))) == list(range(11, 41))
    assert label(60) == 400
