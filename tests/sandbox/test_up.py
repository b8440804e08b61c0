"""`billpay up` as a newcomer meets it."""

import re
import shlex
import stat
import subprocess

import httpx
import psutil
import pytest

from sandbox.launch import environment, ports
from tests.support.stack import BILLPAY


def up(port, data_dir):
    command = [*BILLPAY, "up", f"--port={port}", f"--data-dir={data_dir}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_printed_curl_line_shows_a_batch_with_mixed_outcomes(stack):
    _curl, _option, header, url = shlex.split(re.search(r"curl .*", stack.output())[0])

    def demo_batch():
        return httpx.get(url, headers=[header.split(": ")], trust_env=False).json()

    stack.wait_until(lambda: demo_batch()["status"] == "PARTIALLY_SETTLED")
    outcomes = [
        (payment["failureDetails"] or {}).get("type", payment["status"]) for payment in demo_batch()["payments"]
    ]
    assert outcomes == [
        *["SETTLED"] * 3,
        "ACCOUNT_UNUSABLE",
        "SETTLED",
        "ISSUER_DECLINED",
        "SKIPPED_AFTER_PRIOR_DECLINE",
    ]


def test_the_printed_approver_has_something_to_approve(stack):
    email, password = re.search(r"Demo approver +(\S+) / (\S+)", stack.output()).groups()
    with httpx.Client(base_url=stack.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
        token = browser.get("/portal/").cookies["csrftoken"]
        home = browser.post(
            "/portal/login/", data={"username": email, "password": password, "csrfmiddlewaretoken": token}
        )
        stack.wait_until(lambda: "Approve 2 payments, $7,186.50" in browser.get(home.url).text)


def test_the_printed_login_opens_the_console(stack):
    username, password = re.search(r"Login +(\S+) / (\S+)", stack.output()).groups()
    with httpx.Client(base_url=stack.url, trust_env=False, follow_redirects=True) as browser:
        token = browser.get("/admin/").cookies["csrftoken"]
        form = {"username": username, "password": password, "csrfmiddlewaretoken": token, "next": "/admin/"}
        page = browser.post("/admin/login/", data=form)

    assert (page.status_code, page.url.path) == (200, "/admin/")
    assert (username, password) == (stack.credentials["adminUser"], stack.credentials["adminPassword"])


def test_files_are_private_and_ports_are_on_loopback(stack):
    modes = {stat.S_IMODE(file.stat().st_mode) for file in stack.data_dir.path.glob("*.json")}
    sockets = [socket for process in stack.descendants() for socket in process.net_connections()]

    assert modes == {0o600}
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_the_service_is_forked_from_a_process_with_no_thread_or_connection(stack):
    (loader,) = {psutil.Process(stack.child(name)["pid"]).parent() for name in ("web", "worker", "worker-2", "beat")}
    (web_worker,) = psutil.Process(stack.child("web")["pid"]).children()

    assert web_worker.cmdline() == loader.cmdline()
    assert (loader.num_threads(), loader.net_connections()) == (1, [])
    assert [file.path for file in loader.open_files() if "sqlite" in file.path] == []


def test_a_setting_that_stops_the_product_from_loading_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BILLPAY_WORKER_THREADS", "many")

    refused = up(ports.free(1)[0], tmp_path)

    assert (refused.returncode, "'many'" in refused.stderr) == (1, True)
    assert refused.stderr.endswith("cannot be started: Billpay could not be loaded.\n")


def test_a_busy_port_is_named(stack, tmp_path):
    refused = up(stack.port, tmp_path)

    assert refused.returncode == 1
    assert refused.stderr == f"Error: Port {stack.port} is already in use. Choose another with --port.\n"


def test_a_second_start_on_the_same_data_leaves_the_first_alone(stack):
    refused = up(ports.free(1)[0], stack.data_dir.path)

    assert (refused.returncode, "already running" in refused.stderr) == (1, True)
    assert stack.data_dir.read("credentials") == stack.credentials
    assert stack.operator.get("/readyz").status_code == 200


@pytest.mark.parametrize("name", ["AWS_PROFILE", "HTTPS_PROXY", "STRIPE_API_KEY", "BILLPAY_SECRET_KEY_FILE"])
def test_real_credentials_and_proxies_are_not_passed_on(monkeypatch, name):
    monkeypatch.setenv(name, "real")

    assert name not in environment.inherited()


def test_doctor_finds_the_sandbox_healthy(stack):
    examined = stack.run("doctor")

    assert examined.returncode == 0, examined.stdout + examined.stderr
    assert {"ok      dynamodb", "ok      worker", "ok      channel card"} < set(examined.stdout.splitlines())


def test_doctor_names_a_channel_that_does_not_answer(stack):
    stack.operator.put("/sandbox/v1/faults/backup_bank", json={"mode": "down"}).raise_for_status()
    try:
        examined = stack.run("doctor")
    finally:
        stack.operator.put("/sandbox/v1/faults/backup_bank", json={"mode": "ok"})

    (failure,) = (line for line in examined.stdout.splitlines() if not line.startswith("ok"))
    assert (examined.returncode, failure.partition(":")[0]) == (1, "FAILED  channel backup_bank")
