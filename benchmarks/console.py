"""The console, as a signed-in member of staff loads it."""

import re

import httpx

from benchmarks.product import Billpay


class Console:
    def __init__(self, billpay: Billpay) -> None:
        credentials = billpay.stack.credentials
        self._client = httpx.Client(base_url=credentials["url"], trust_env=False, follow_redirects=True, timeout=600)
        self.submit(
            "/admin/login/?next=/admin/", username=credentials["adminUser"], password=credentials["adminPassword"]
        )

    def get(self, path: str) -> str:
        return self._client.get(path).raise_for_status().text

    def sections(self) -> list[str]:
        """Return the list pages that the sidebar leads to."""
        return sorted(set(re.findall(r'href="(/admin/\w+/\w+/)"', self.get("/admin/"))))

    def submit(self, path: str, file: bytes | None = None, **fields: str) -> None:
        token = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(path))[0]
        files = {"file": ("bills.csv", file)} if file else None
        answer = self._client.post(path, data=fields | {"csrfmiddlewaretoken": token}, files=files).raise_for_status()
        if "errorlist" in answer.text:
            raise RuntimeError(f"The console refused the form at {path}.")
