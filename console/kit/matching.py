"""Matching text in SQL however it was typed: in any case, with or without accents and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import and_, or_

from anyascii import anyascii
from django.db.models import Q
from more_itertools import map_reduce

_MOST_WORDS = 10
_LONGEST_QUERY = 200
_LATIN_LETTERS = (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
# What may stand between two letters of a word: punctuation, apostrophes of any shape, and combining accents.
_PUNCTUATION = "[-.,'`&/_\u00b4\u02bc\u2010-\u2015\u2018\u2019\u0300-\u036f]*"


def clean_query(typed: str) -> str:
    return "".join(filter(str.isprintable, " ".join(typed.split())))


def matches(query: str, fields: Iterable[str]) -> Q:
    """Match rows that have each word of the query in some field, or all of it in a field marked with `=`."""
    query = query[:_LONGEST_QUERY].strip()
    fields = list(fields)
    exact = [Q(**{f"{field[1:]}__iexact": query}) for field in fields if field.startswith("=")]
    texts = [field for field in fields if not field.startswith("=")]
    patterns = list(filter(None, map(_pattern, query.split()[:_MOST_WORDS]))) or [re.escape(query)]
    words = [reduce(or_, (Q(**{f"{field}__iregex": pattern}) for field in texts), Q(pk__in=[])) for pattern in patterns]
    return reduce(or_, exact, reduce(and_, words))


def _pattern(word: str) -> str:
    letters = "".join(_plain(letter) for letter in unicodedata.normalize("NFKC", word) if letter.isalnum())
    return _PUNCTUATION.join(map(_any_spelling, re.findall("ss|.", letters)))


def _plain(letter: str) -> str:
    is_latin = letter.isascii() or unicodedata.name(letter, "").startswith(("LATIN", "MODIFIER"))
    return re.sub(r"\W", "", anyascii(letter)).lower() if is_latin else letter


def _any_spelling(letters: str) -> str:
    if letters == "ss":
        return f"(ß|{_any_spelling('s')}{_PUNCTUATION}{_any_spelling('s')})"
    return f"[{letters}{letters.swapcase()}{''.join(_accented().get(letters, ()))}]"


@cache
def _accented() -> Mapping[str, list[str]]:
    return map_reduce(filter(str.isalpha, map(chr, _LATIN_LETTERS)), lambda letter: anyascii(letter).lower())
