import re
import subprocess

from tests.support.samples import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_quick_start_pays_a_bill_run(stack, tmp_path):
    readme = PAGES[0].read_text()
    commands = re.search(r"## Pay a bill run.*?```sh\n(.*?)```", readme, re.DOTALL)[1]
    (tmp_path / ".billpay").symlink_to(stack.data_dir.path)
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")

    run = subprocess.run(["bash", "-eu", "-c", commands], cwd=tmp_path, capture_output=True, text=True, timeout=120)

    assert (run.returncode, run.stderr) == (0, "")
    assert f"It ends with `{run.stdout.splitlines()[-1]}`." in readme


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
