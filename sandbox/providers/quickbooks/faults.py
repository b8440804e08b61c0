from typing import Any


class Fault(Exception):
    """QuickBooks' own kind of error, which undoes the operation that raised it."""

    def __init__(self, code: int, message: str, detail: str = "") -> None:
        error = {"Message": message, "Detail": detail or message, "code": str(code)}
        kind = "SystemFault" if code >= 10_000 else "ValidationFault"
        self.body: dict[str, Any] = {"Fault": {"Error": [error], "type": kind}}


def required(body: Any, *path: str) -> Any:
    for name in path:
        if not isinstance(body, dict) or body.get(name) in (None, "", []):
            raise Fault(2020, "Required param missing", f"Required parameter {'.'.join(path)} is missing.")
        body = body[name]
    return body
