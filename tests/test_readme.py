import re
import subprocess
import sys

from sandbox.launch.data_dir import DataDir
from tests.sandbox.paying import add_bank_account, key_of
from tests.support.samples import CHECKOUT

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted((CHECKOUT / "docs").glob("*.md"))]


def run_commands(page, heading, directory, typed=""):
    """Run the first commands under a heading, as from a clone. Return what they print."""
    commands = re.search(rf"## {heading}.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    (directory / "examples").symlink_to(CHECKOUT / "examples")
    (directory / ".venv").symlink_to(sys.prefix)
    shell = ["bash", "-eu", "-c", commands]
    run = subprocess.run(shell, cwd=directory, input=typed, capture_output=True, text=True, timeout=180)
    assert (run.returncode, run.stderr.strip()) == (0, ""), run.stdout
    return run.stdout


def test_the_quick_start_pays_a_bill_run(stack, tmp_path):
    readme = (CHECKOUT / "README.md").read_text()
    (tmp_path / ".billpay").symlink_to(stack.data_dir.path)

    printed = run_commands(readme, "Pay a bill run", tmp_path, typed="y\ny\n")

    assert re.search("ends with `(.*?)`", readme)[1] in printed.splitlines()


def test_the_api_guides_curl_commands_pay_a_bill_run(stack, tmp_path):
    guide = (CHECKOUT / "docs" / "api.md").read_text()
    # A company of its own, because the quick start pays the same bills.
    company = stack.new_company()
    data_dir = DataDir(tmp_path / ".billpay")
    data_dir.path.mkdir()
    data_dir.write("credentials", stack.credentials)
    data_dir.write("demo", {"apiKey": key_of(company), "bankFundingSourceId": add_bank_account(company)})

    printed = run_commands(guide, "A bill run with curl", tmp_path)

    assert f"It ends with `{printed.splitlines()[-1]}`." in guide


def test_the_integration_guides_example_onboards_verifies_pays_and_gets_the_webhook(stack, tmp_path):
    guide = (CHECKOUT / "docs" / "integrating.md").read_text()
    (tmp_path / ".billpay").symlink_to(stack.data_dir.path)

    printed = run_commands(guide, "Run the example", tmp_path)

    assert f"`{printed.splitlines()[-1]}`." in guide
    company_id = re.search(r"co_\w+", printed)[0]
    transfers = stack.operator.get("/sandbox/v1/transfers", params={"companyId": company_id}).json()["data"]
    assert [transfer["kind"] for transfer in transfers] == [*["VERIFICATION"] * 3, "FUNDING", "DELIVERY"]


def test_every_link_in_the_manual_leads_somewhere():
    broken = [
        (page.name, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())
        if not _exists(page, *target.partition("#")[::2])
    ]

    assert broken == []


def _exists(page, path, anchor):
    target = page.parent / path if path else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
    return anchor in {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
