"""Who is served, and what ends with the server."""

import http.client
import os
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from conftest import enter, wait_until
from playwright.sync_api import expect

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def ask(address, path=None, method="GET", body=None, **headers):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    connection.request(method, path or url.path, body, headers)
    return connection.getresponse()


def test_only_the_whole_address_is_served_and_only_to_its_own_page(programs):
    address = programs.ui()
    url = urlsplit(address)
    assert url.hostname == "127.0.0.1"
    assert url.path != urlsplit(programs.ui()).path
    page = ask(address)
    assert page.status == 200
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert ask(address, url.path + "socket", Origin=f"http://{url.netloc}", **UPGRADE).status == 101

    wrong = url.path[:-2] + "x/"
    for path in ["/", "/main.js", "/socket", wrong, wrong + "socket", url.path[:-3] + "/"]:
        assert ask(address, path).status == 403, path
        assert ask(address, path, **UPGRADE).status == 403, path
    strangers = [{"Host": f"bench.example:{url.port}"}, {"Host": f"localhost:{url.port}"}]
    strangers += [{"Origin": origin} for origin in ["http://bench.example", "null"]]
    for headers in strangers:
        assert ask(address, **headers).status == 403, headers
        assert ask(address, url.path + "socket", **UPGRADE, **headers).status == 403, headers
        assert ask(address, url.path + "download", "POST", **headers).status == 403, headers
    assert ask(address, url.path + "../Cargo.toml").status == 404
    driving = '{"tool": "rig_stop", "arguments": {}}'
    json = {"Content-Type": "application/json"}
    assert b"gives no file" in ask(address, url.path + "download", "POST", driving, **json).read()
    # It would hold the port on every address if it listened on all of them.
    with socket.socket() as other:
        other.bind(("127.0.0.2", url.port))


def test_the_browser_is_given_an_address_that_works_once(programs, monkeypatch):
    programs.write("browser", '#!/bin/sh\necho "$1" >given.new && mv given.new given\n').chmod(
        0o755
    )
    monkeypatch.setenv("BROWSER", str(programs.folder / "browser"))
    server = programs.start("hilctl", "--socket", programs.socket, "ui", stdout=subprocess.PIPE)
    address = server.stdout.readline().strip()
    wait_until((programs.folder / "given").exists)
    given = (programs.folder / "given").read_text().strip()
    assert urlsplit(address).path not in given
    assert ask(given).headers["Location"] == address
    assert ask(given).status == 403


def test_a_port_in_use_and_a_missing_log_are_refused(programs):
    port = urlsplit(programs.ui()).port
    for options, why in [(["--port", str(port)], "cannot listen"), (["--log", "no.log"], "no.log")]:
        ended = subprocess.run(
            ["hilctl", "ui", *options], capture_output=True, text=True, check=False
        )
        assert (ended.returncode, ended.stdout) == (2, "")
        assert why in ended.stderr


@pytest.mark.parametrize("ending", ["page", "server"])
def test_the_lease_ends_with(programs, page, ending):
    rig = programs.rigd()
    page.goto(programs.ui() + "#drive")
    enter(page.get_by_label("ecu.voltage", exact=True), "9")
    expect(page.get_by_text("This page holds the lease")).to_be_visible()
    began = rig.rig_status()["cursor"]
    if ending == "page":
        page.close()
    else:
        programs.server.terminate()
        assert programs.server.wait() == 0
    wait_until(lambda: rig.rig_status()["lease"] is None)
    wait_until(lambda: rig.channel_read("ecu.voltage")["value"] == 12)
    # It was given back, and has not merely run out.
    actions = rig.call("timeline", cursor=began, kinds=["action"])["events"]
    assert "lease_release" in [action["tool"] for action in actions]


def test_a_bookmark_outlasts_the_server_if_its_port_does(programs, page):
    programs.rigd()
    bookmark = programs.ui() + "#trace?filter=battery"
    page.goto(bookmark)
    expect(page.locator(".ids .space [role=row]")).to_have_count(1)
    programs.server.terminate()
    programs.server.wait()
    expect(page.locator("#banner")).to_contain_text("hilctl ui is not answering")

    address = programs.ui("--socket", programs.socket, "--port", str(urlsplit(bookmark).port))
    other = page.context.new_page()
    other.goto(address)
    expect(page).to_have_url(address + "#trace?filter=battery")
    assert other.goto(bookmark).status == 403
    other.get_by_role("link").click()
    expect(other.locator(".ids .space [role=row]")).to_have_count(1)


def test_a_bench_is_shown_and_driven_over_ssh(programs, page, monkeypatch):
    programs.rigd()
    folder = programs.folder
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    settings = f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\n"
    programs.write("sshd_config", settings)
    programs.write("known", "bench " + (folder / "key.pub").read_text())
    # This ssh knows one host, which is an sshd that it starts on a pipe.
    options = f"-F none -i {folder}/key -o UserKnownHostsFile={folder}/known"
    options += f" -o 'ProxyCommand=/usr/sbin/sshd -i -f {folder}/sshd_config'"
    programs.write("ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} {options} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    page.goto(programs.ui("--ssh", "bench", "--socket", programs.socket) + "#drive")
    enter(page.get_by_label("Find a signal to set"), "brightness")
    enter(page.get_by_label("Brightness", exact=True), "12.5")
    page.get_by_role("link", name="Trace").click()
    expect(page.get_by_role("table", name="Ids")).to_contain_text("Brightness12.5 %")
