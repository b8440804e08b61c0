"""A mail's content, and how it is laid out as text and as HTML. Every string is plain text until it gets here."""

from collections.abc import Iterator, Sequence
from datetime import date
from html import escape
from typing import NamedTuple

_FONT = "font-family:-apple-system,'Segoe UI',Helvetica,Arial,sans-serif"
_MUTED = "color:#57606a"
_CELL = "padding:8px 0;border-bottom:1px solid #e4e7eb;vertical-align:top"
_BUTTON = (
    "display:inline-block;padding:11px 20px;border-radius:8px;background:#14594c;color:#fff;font-weight:600;"
    "text-decoration:none"
)
GOOD = "#1a7f37"
WARNING = "#bf8700"
BAD = "#cf222e"
NEUTRAL = "#0969da"


class Heading(NamedTuple):
    text: str


class LinkedText(NamedTuple):
    """A sentence in which `label` is a link."""

    before: str
    label: str
    after: str
    url: str

    def __str__(self) -> str:
        return f"{self.before}{self.label}{self.after} {self.url}"


Note = str | LinkedText


class Row(NamedTuple):
    label: str
    value: str
    # Small print under the label.
    notes: Sequence[Note] = ()
    is_total: bool = False


class Table(NamedTuple):
    rows: Sequence[Row]


class Verbatim(NamedTuple):
    text: str


class Button(NamedTuple):
    label: str
    url: str


# A string is a paragraph.
Block = str | Button | Heading | Table | Verbatim


class Email(NamedTuple):
    to: Sequence[str]
    subject: str
    title: str
    colour: str
    blocks: Sequence[Block]
    footer: str
    reply_to: Sequence[str] = ()
    # File name and content.
    csv: tuple[str, bytes] | None = None


class NothingToSend(Exception):
    """There is no email to send, for the reason given."""


class NotYet(Exception):
    """What to say depends on mail that is still on its way."""


def long_date(day: date) -> str:
    return f"{day:%B} {day.day}, {day.year}"


def as_text(email: Email) -> str:
    return "\n\n".join([email.title, *map(_block_as_text, email.blocks), f"-- \n{email.footer}\n"])


def as_html(email: Email) -> str:
    """Styles are inline and the layout is tables, because mail programs drop the rest."""
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width,initial-scale=1">',
            f"<title>{escape(email.subject)}</title></head>",
            f'<body style="margin:0;padding:16px 8px;background:#f4f5f7;color:#1f2328;{_FONT};',
            'font-size:15px;line-height:1.5;overflow-wrap:anywhere">',
            '<div style="max-width:600px;margin:0 auto;padding:24px;background:#fff;border-radius:6px;',
            f'border-top:4px solid {email.colour}">',
            f'<h1 style="margin:0 0 12px;font-size:21px;line-height:1.3">{escape(email.title)}</h1>',
            *(line for block in email.blocks for line in _block_as_html(block)),
            f'</div><p style="max-width:600px;margin:12px auto;padding:0 24px;font-size:12px;{_MUTED}">',
            f"{escape(email.footer)}</p></body></html>",
        ]
    )


def _block_as_text(block: Block) -> str:
    match block:
        case Heading(text):
            return f"{text}\n{'-' * min(len(text), 72)}"
        case Table(rows):
            return "\n".join("\n    ".join([f"  {row.label}: {row.value}", *map(str, row.notes)]) for row in rows)
        case Verbatim(text):
            return text
        case Button(label, url):
            return f"{label}: {url}"
    return block


def _block_as_html(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield f'<h2 style="margin:24px 0 4px;font-size:16px">{escape(text)}</h2>'
        case Table(rows):
            yield '<table role="presentation" style="width:100%;margin:4px 0 16px;border-collapse:collapse">'
            yield from map(_row_as_html, rows)
            yield "</table>"
        case Verbatim(text):
            yield f'<pre style="margin:0;font-size:13px;white-space:pre-wrap">{escape(text)}</pre>'
        case Button(label, url):
            yield f'<p style="margin:16px 0"><a href="{escape(url)}" style="{_BUTTON}">{escape(label)}</a></p>'
        case _:
            yield f'<p style="margin:0 0 10px">{escape(block)}</p>'


def _row_as_html(row: Row) -> str:
    notes = "".join(f'\n<div style="font-size:13px;{_MUTED}">{_note_as_html(note)}</div>' for note in row.notes)
    style = f"{_CELL};font-weight:600" if row.is_total else _CELL
    return (
        f'<tr><td style="{style}">{escape(row.label)}{notes}</td>\n'
        f'<td style="{style};padding-left:16px;text-align:right;white-space:nowrap">{escape(row.value)}</td></tr>'
    )


def _note_as_html(note: Note) -> str:
    if isinstance(note, str):
        return escape(note)
    return f'{escape(note.before)}<a href="{escape(note.url)}">{escape(note.label)}</a>{escape(note.after)}'
