"""All that `billpay pay` prints goes through here, so that no text from a file or a server can act on the terminal."""

from collections.abc import Sequence

import click


class Stop(click.ClickException):
    """Ends the command with an error and the lines that explain it."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))


def printable(text: str) -> str:
    """Spell out escapes, line breaks and marks that reverse or hide text."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(line: str = "", *, color: str | None = None) -> None:
    click.secho(printable(line), fg=color, reset=color is not None)


def say_list(lines: Sequence[str], most: int | None) -> None:
    shown = lines[:most]
    for line in shown:
        say(f"  {line}")
    if len(shown) < len(lines):
        say(f"  ... and {len(lines) - len(shown):,} more, which --all lists")


def confirm(question: str, otherwise: str) -> None:
    """Stop unless the answer is yes."""
    try:
        agreed = click.confirm(printable(question))
    except click.Abort:
        say()
        raise Stop(f"{otherwise} To go ahead without being asked, add --yes.") from None
    if not agreed:
        raise Stop(otherwise)
