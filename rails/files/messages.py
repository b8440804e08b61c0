"""Reads what a bank writes in plain text. There is no standard, so only wording that has one meaning is understood."""

import re
from collections.abc import Collection
from enum import Enum, auto

# Banks keep our name for a file, but may change its case or its extension.
_FILE_NAME = re.compile(r"[\w-]{1,60}-\d{8}-[A-Z0-9](?![A-Z0-9])", re.ASCII | re.IGNORECASE)
_RECORD_START = re.compile(r"1[\d ]{2}|[5-9]\d\d|[15-9]\d?$", re.ASCII)
_RETURNS_INSIDE = re.compile(r"79[89][RC]\d{17}|REJ\d{12}|BEGIN PGP MESSAGE", re.IGNORECASE)
# How documents for people begin. Archives and encrypted files are left out, since banks wrap return files in them.
_DOCUMENTS = {
    "a PDF": re.compile(rb"%PDF-"),
    "an image": re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*"),
    "an Office document": re.compile(rb"\xd0\xcf\x11\xe0|PK\x03\x04.*?\[Content_Types]\.xml", re.DOTALL),
}

# The patterns below read lower-case words, with one blank between them and `file` for the file's name.
_TROUBLE = (
    r"(?:reject|error|fail|invalid|exception|warning|duplicat|suspend|pend|partial|declin|refus|return|unable|delet"
    r"|cancel|unsuccess|incomplete|mismatch|exceed)\w*|hold|held|cannot|except|not (?:\w+ )?(?:accepted|processed)"
)
_PARTS = r"(?:entry|entries|items?|batch|batches|records?|transactions?|payments?|debits?|credits?|count|amount|total)"
_NOTHING = r"(?:no|none|zero|0|0 00)"
_NO_TROUBLE = re.compile(
    rf"\b(?:(?:no|zero|0|without) (?:{_PARTS} )?(?:{_TROUBLE})\b(?! \d)|(?:{_TROUBLE})(?: {_PARTS}){{0,2}} {_NOTHING}$)"
)
_NOTHING_ACCEPTED = re.compile(rf"\b(?:0 (?:{_PARTS} )?accepted(?! \d)|accepted(?: {_PARTS}){{0,2}} {_NOTHING}$)")
_SUBJECT = r"(?:(?:the|your|this) )?(?:(?:ach|nacha) )?(?:(?:file(?: name)?|filename|status|result) )+"
_VERB = r"(?:(?:was|is|has been) )?(?:received and )?"
_ACCEPTED = re.compile(rf"{_SUBJECT}{_VERB}(?:accepted|successfully processed|processed successfully)\b(?! \d)")
_REJECTED = re.compile(rf"{_SUBJECT}{_VERB}rejected(?: (?:because|due|reason|(?:by|on|at)(?!.* {_PARTS}))\b.*)?$")
_ONE_PART = re.compile(r"\b(?:entry|item|batch|record|transaction|payment|trace)(?: number| no| id)? \d")
# A duplicate is rejected because the first copy was taken, and a file that is pended may yet go out.
_MAY_HAVE_GONE_OUT = re.compile(r"accept|duplicat|already|previous|partial|pend|\bheld\b|\bhold\b|\bif\b")


class Meaning(Enum):
    ACCEPTED = auto()
    REJECTED = auto()
    # It speaks of something wrong, without clearly rejecting the whole file.
    TROUBLE = auto()
    UNKNOWN = auto()


def is_message(text: str) -> bool:
    """Return False for NACHA records, however damaged, and for text that may wrap some."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return not all(map(_RECORD_START.match, lines)) and not _RETURNS_INSIDE.search(text)


def document_kind(content: bytes) -> str | None:
    """Return what the content is, if it is plainly a document for people with no NACHA records in it."""
    kind = next((kind for kind, start in _DOCUMENTS.items() if start.match(content)), None)
    return None if kind is None or _RETURNS_INSIDE.search(content.decode("latin-1")) else kind


def has_trouble_in_name(name: str) -> bool:
    return any(re.fullmatch(_TROUBLE, word) for word in re.findall(r"[a-z]+", name.lower()))


def file_names(text: str) -> set[str]:
    """Return, in lower case, all that could be the name of one of our files, perhaps after a prefix of the bank's."""
    return {f"{name.lower()}.ach" for name in _FILE_NAME.findall(text)}


def meaning_of(text: str) -> Meaning:
    """Return what the text says of the one file that it is about."""
    sentences = _sentences(text)
    rejections = [number for number, sentence in enumerate(sentences) if _REJECTED.match(sentence)]
    if len(rejections) == 1 and _rejects_whole_file(sentences, rejections[0]):
        return Meaning.REJECTED
    if any(re.search(rf"\b(?:{_TROUBLE})\b", _NO_TROUBLE.sub("", sentence)) for sentence in sentences):
        return Meaning.TROUBLE
    return Meaning.ACCEPTED if any(map(_ACCEPTED.match, sentences)) else Meaning.UNKNOWN


def masked(text: str, trace_numbers: Collection[str] = ()) -> str:
    """Return the text with all but the end of whatever could be an account number hidden."""

    def mask(found: re.Match[str]) -> str:
        return found[0] if found["kept"] or found[0] in trace_numbers else f"…{found[0][-4:]}"

    return re.sub(r"(?P<kept>-20\d{6}-[A-Za-z0-9]\b|\b\d{4}-\d\d-\d\d\b|\b\d{1,10}\.\d\d\b)|\d[\d-]{4,}", mask, text)


def _sentences(text: str) -> list[str]:
    text = re.sub(rf"{_FILE_NAME.pattern}(?:\.[a-z]+)*", " file ", text.lower(), flags=_FILE_NAME.flags)
    parts = re.split(r"[\r\n;]|\.\s|(?<=rejected) ?[:-] ?(?=[a-z]+ )", text)
    return [" ".join(re.findall(r"[a-z0-9]+", part)) for part in parts]


def _rejects_whole_file(sentences: list[str], place: int) -> bool:
    """A rejection refunds money and invites paying again, so any doubt goes to a person."""
    if any(_MAY_HAVE_GONE_OUT.search(_NOTHING_ACCEPTED.sub("", sentence)) for sentence in sentences):
        return False
    # A bare status may be that of a batch or an entry. After "file rejected", naming one only gives the reason.
    names_file = "file" in sentences[place].partition("rejected")[0]
    return not any(map(_ONE_PART.search, sentences[: place + 1] if names_file else sentences))
