"""`scripts/benchmark [PART]...` runs every part, or those named, and prints Markdown tables."""

import platform

import click
import psutil

from benchmarks import contention, end_to_end, features, growth, sweep, versus

PARTS = {
    "peer": versus.run,
    "large": versus.run_large,
    "end-to-end": end_to_end.run,
    "contention": contention.run,
    "growth": growth.run,
    "sweep": sweep.run,
    "features": features.run,
    "idle": features.run_idle,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=1, help="Inputs are generated afresh from this.")
def main(parts: tuple[str, ...], seed: int) -> None:
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}, seed {seed}")
    for part in parts or PARTS:
        PARTS[part](seed)


if __name__ == "__main__":
    main()
