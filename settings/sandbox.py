"""Settings of the sandbox app. `billpay up` sets the variables."""

from pathlib import Path

from settings.environment import SANDBOX, env

_data_dir: str | None = env.str("SANDBOX_DATA_DIR", None) if SANDBOX else None
SANDBOX_DATA_DIR: Path | None = Path(_data_dir) if _data_dir else None

# Nothing listens at the defaults, which differ so that in-process tests can answer by port.
SANDBOX_PROVIDER_URLS: dict[str, str] = {
    name: env.str(f"SANDBOX_{name.upper()}_URL", f"http://127.0.0.1:{port}")
    for port, name in enumerate(("bank", "backup_bank", "card", "quickbooks", "control"), start=2)
}
