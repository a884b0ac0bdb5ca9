import os
import shutil
import socket
import sys
import time

import pytest

from backtrail.places import DataFolder
from datasette_backtrail.server import login


def cookie_of(site):
    response = site.stranger.get(site.login_url)
    site.stranger.cookies.clear()
    assert (response.status_code, response.headers["location"]) == (302, f"{site.secret_path}/")
    assert {"HttpOnly", f"Path={site.secret_path}/"} <= set(response.headers["set-cookie"].split("; "))
    return response.headers["set-cookie"].partition(";")[0]


@pytest.mark.parametrize("path", ["/", "/backtrail/messages.json", "/-/assets/frame.css", "/-/freshness", "/mcp"])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer"}, {"Authorization": b"Bearer caf\xe9"}])
def test_a_stranger_gets_nothing(sample_site, path, headers):
    assert sample_site.stranger.get(path, headers=headers).status_code == 401


def test_a_browser_logs_in_without_seeing_the_token(sample_site):
    cookie = cookie_of(sample_site)
    assert sample_site.token not in sample_site.login_url + cookie
    beside_a_malformed_one = {"Cookie": f'other={{"a b"; {cookie}'}
    assert sample_site.stranger.get(f"{sample_site.secret_path}/", headers=beside_a_malformed_one).status_code == 200
    for path in "/mcp", f"{sample_site.secret_path}/mcp":
        assert sample_site.stranger.post(path, headers={"Cookie": cookie}).status_code == 401
    as_bearer = {"Authorization": f"Bearer {cookie.partition('=')[2]}"}
    assert sample_site.stranger.get("/", headers=as_bearer).status_code == 401


def test_the_cookie_and_the_secret_path_work_only_together(sample_site):
    cookie, secret, get = cookie_of(sample_site), sample_site.secret_path, sample_site.stranger.get
    wrong = f"/s/{'0' * 32}"
    ticket = sample_site.login_url.partition("=")[2]
    refused = [
        get(f"{secret}/"),
        get(f"{secret}/-/login"),
        get(f"{secret}/", headers={"Cookie": f"backtrail_{sample_site.port}={ticket}"}),
        get(f"{secret}/", headers={"Referer": f"{sample_site.url}{secret}/"}),
        *(get(path, headers={"Cookie": cookie}) for path in ("/", "/-/login", f"{wrong}/")),
        get("/", headers={"Referer": f"{sample_site.url}{wrong}/", "Accept": "text/html"}),
        get("/-/assets/%2e%2e/%2e%2e/backtrail/messages.json", headers={"Sec-Fetch-Site": "same-origin"}),
        get("/backtrail/messages.json", headers={"Sec-Fetch-Site": "same-origin"}),
    ]
    assert {answer.status_code for answer in refused} == {401}
    assert not any(secret in f"{answer.headers} {answer.text}" for answer in refused)


def test_a_cookie_is_no_use_to_another_user_nor_after_thirty_days(sample_site, monkeypatch):
    headers, page = {"Cookie": cookie_of(sample_site)}, f"{sample_site.secret_path}/-/freshness"
    monkeypatch.setattr(login, "is_another_user", lambda *_: True)
    assert sample_site.stranger.get(page, headers=headers).status_code == 403
    later = time.time() + 30 * 24 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert sample_site.stranger.get(page, headers=headers).status_code == 401


@pytest.mark.parametrize(
    "path", ["/", "/backtrail/messages", "/backtrail/messages.json", "/backtrail/usage.csv", "/-/chain"]
)
def test_no_page_or_export_holds_the_secret_path(sample_site, path):
    secret = sample_site.secret_path
    headers = {"Cookie": cookie_of(sample_site), "Referer": f"{sample_site.url}{secret}/"}
    answer = sample_site.stranger.get(secret + path, headers=headers)
    assert answer.status_code == 200
    assert secret.removeprefix("/s/") not in f"{answer.headers} {answer.text}"


def test_a_ticket_holds_for_one_token_one_port_and_one_day(monkeypatch):
    ticket = login.login_address("token", 8001).partition("ticket=")[2]
    assert login.is_valid_ticket(ticket, "token", 8001)
    assert not login.is_valid_ticket(ticket, "other", 8001)
    assert not login.is_valid_ticket(ticket, "token", 8002)
    assert not any(login.is_valid_ticket(wrong, "token", 8001) for wrong in ("", "é", "1" + ticket, "9" * 5000))
    tomorrow = time.time() + login.TICKET_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert not login.is_valid_ticket(ticket, "token", 8001)


@pytest.mark.skipif(not shutil.which("lsof"), reason="needs lsof")
def test_without_proc_a_connection_is_ours_while_one_of_our_processes_holds_its_far_end():
    with socket.create_server((login.HOST, 0)) as server, socket.create_connection(server.getsockname()) as client:
        ports = client.getsockname()[1], server.getsockname()[1]
        with server.accept()[0]:
            assert not login.is_missing_from_own_sockets(*ports)
            # Our end stays, as it would beside a client of another user.
            client.close()
            login._own_sockets.cache_clear()
            assert login.is_missing_from_own_sockets(*ports)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("is_refused", [False, True])
def test_a_ticket_read_from_the_process_list_is_no_use_to_another_user(tmp_path, is_refused):
    owner = os.getuid() + is_refused
    (tmp_path / "tcp").write_text(
        "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode\n"
        f"0: 0100007F:1F41 0100007F:C350 01 0:0 00:0 0 {os.getuid()} 0 11\n"
        f"1: 0100007F:C350 0100007F:1F41 01 0:0 00:0 0 {owner} 0 12\n"
    )
    assert login.is_another_user(50000, 8001, tmp_path) == is_refused


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.invalid"}, 403),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_other_sites_are_refused_even_with_the_token(sample_site, headers, status):
    sample_site.get("/-/freshness", status, headers)


def test_it_only_reads(sample_site):
    token = {"Authorization": f"Bearer {sample_site.token}"}
    assert sample_site.stranger.post("/backtrail", headers=token).status_code == 405
    for sql in "delete from sessions", "with gone as (select 1) delete from sessions", "attach 'archive.db' as a":
        for form in "", ".json", ".csv":
            sample_site.get(f"/backtrail{form}", 400, params={"sql": sql})
    sample_site.get("/backtrail.db", 403)
    sample_site.get("/archive.json", 404)


def test_only_a_charted_table_may_use_eval(sample_site):
    def policy(path):
        return sample_site.get(path).headers["content-security-policy"]

    assert "unsafe-eval" in policy("/backtrail/agents?_chart=1")
    assert "unsafe-eval" not in policy("/backtrail/agents") + policy("/backtrail/usage") + policy("/?_chart=1")
    assert policy("/").startswith("default-src 'none'")
    assert sample_site.get("/").headers["cache-control"] == "no-store"


@pytest.mark.parametrize("saved", [b"", b"\n", b"secret\r\n", b"\xef\xbb\xbfsecret", b"secret\n"])
def test_the_token_is_private_and_lasts(saved):
    folder = DataFolder.default()
    folder.create()
    folder.token.write_bytes(saved)
    token = login.load_token(folder)
    assert token == "secret" if saved.strip() else len(token) > 40
    assert login.load_token(folder) == token
    assert os.name == "nt" or folder.token.stat().st_mode & 0o077 == 0
