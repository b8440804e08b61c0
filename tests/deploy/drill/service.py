"""A sandbox on PostgreSQL with a second web and beat, which start as they do in production."""

import os
from contextlib import suppress
from pathlib import Path

import click

from sandbox.launch import demo, ports
from sandbox.launch.data_dir import DataDir
from sandbox.launch.supervisor import Child, Stopped
from sandbox.launch.up import is_ready, running
from tests.support.stack import BILLPAY


@click.command()
@click.option("--port", type=int)
@click.option("--data-dir", "path", type=Path)
def main(port, path):
    data_dir = DataDir(path)
    on_postgres = {"BILLPAY_DATABASE_URL": os.environ["TEST_DATABASE_URL"]}
    with suppress(Stopped), running(data_dir, port, on_postgres) as supervisor:
        (second,) = ports.free(1)
        web = Child("web-2", [*BILLPAY, "serve", f"--port={second}"], second)
        supervisor.start([web, Child("beat-2", [*BILLPAY, "beat"])])
        supervisor.wait_until(lambda: is_ready(second), "the second web process")
        demo.welcome(data_dir)
        while True:
            supervisor.supervise()


if __name__ == "__main__":
    main()
