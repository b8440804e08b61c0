"""The `billpay` command."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from settings import processes
from terminal.command import pay


class _WithManagementCommands(click.Group):
    def get_command(self, context: click.Context, name: str) -> click.Command:
        return super().get_command(context, name) or _management_command(name)


@click.group(cls=_WithManagementCommands, epilog="Any other name runs that Django command, such as `changepassword`.")
@click.version_option(package_name="billpay")
@click.option(
    "--sandbox",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run the command against the sandbox that `billpay up` is running in this data directory.",
)
@click.pass_context
def main(context: click.Context, sandbox: Path | None) -> None:
    """Self-hosted B2B bill pay. Configured by BILLPAY_* environment variables, which `up` and `pay` do not need."""
    # `pay` calls the sandbox's API as any client does, and keeps the person's own environment.
    if sandbox and context.invoked_subcommand != "pay":
        from sandbox.launch.environment import join

        join(sandbox)


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--data-dir", type=click.Path(file_okay=False, path_type=Path), default=".billpay", show_default=True)
def up(port: int, data_dir: Path) -> None:
    """Run everything on loopback, with embedded stores and simulated providers."""
    from sandbox.launch.up import run

    run(data_dir, port)


@main.command()
@click.option("--role", type=click.Choice(["all", "query"]), default="all", envvar="BILLPAY_ROLE", show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--processes", "count", type=click.IntRange(1), default=1, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=processes.WEB_THREADS, show_default=True)
def serve(role: str, host: str, port: int, count: int, threads: int) -> None:
    """Serve the API and the console; with `--role query`, only the API's reads."""
    os.environ["BILLPAY_ROLE"] = role
    _become(processes.web(host=host, port=port, processes=count, threads=threads))


@main.command()
@click.option("--queue", "queues", multiple=True, help="Take work from this queue only. Repeat it for several.")
def worker(queues: Sequence[str]) -> None:
    """Execute, book and announce payments."""
    from django.conf import settings

    _load_django()
    if unknown := set(queues) - set(settings.CELERY_TASK_QUEUES):
        known = ", ".join(settings.CELERY_TASK_QUEUES)
        raise click.ClickException(f"There is no queue {min(unknown)}. The queues are {known}.")
    _become(processes.worker(queues))


@main.command()
def beat() -> None:
    """Start the periodic tasks. It is safe to run two."""
    _become(processes.beat())


@main.command()
def doctor() -> None:
    """Check every connection: the stores, a worker, mail and each payment channel."""
    _load_django()
    from settings.doctor import examine

    healthy = True
    for name, fault in examine():
        click.echo(f"FAILED  {name}: {fault}" if fault else f"ok      {name}")
        healthy = healthy and not fault
    sys.exit(0 if healthy else 1)


def _management_command(name: str, summary: str | None = None) -> click.Command:
    @click.command(name, help=summary, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def command(arguments: Sequence[str]) -> None:
        from django.core.management import execute_from_command_line, get_commands

        _load_django()
        module = name if name in get_commands() else name.replace("-", "_")
        execute_from_command_line(["billpay", module, *arguments])

    return command


main.add_command(pay)
main.add_command(_management_command("setup", "Create or update the SQL schema and the DynamoDB table."))
main.add_command(_management_command("dump", "Print a payment, a batch or a company as JSON lines."))
main.add_command(_management_command("recount", "Work out the dashboard's totals anew, after a restore."))
main.add_command(_management_command("recover", "Catch up with the providers after a restore."))
main.add_command(_management_command("reconcile", "Compare the records with the providers and QuickBooks."))
main.add_command(_management_command("rotate-keys", "Encrypt what is stored with the newest key."))
main.add_command(_management_command("createsuperuser", "Make a staff login that may do everything."))
main.add_command(_management_command("enrol", "Print a link with which staff set up an authenticator."))


def _load_django() -> None:
    """Set Django up, or stop with a line for each thing that is wrong with the configuration."""
    import django
    from django.core.exceptions import ImproperlyConfigured

    from core import checks

    try:
        django.setup()
    except (ImproperlyConfigured, OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    if faults := checks.live_configuration():
        raise click.ClickException("\n".join(fault.msg for fault in faults))


def _become(command: list[str]) -> NoReturn:
    """Replace this process, so that signals reach the server itself."""
    _load_django()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(prog_name="billpay")
