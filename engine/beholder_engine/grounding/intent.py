"""What a question wants done with a page, as far as its words show. Only English is understood, but for a few verbs."""

import re

from beholder_engine.grounding.terms import terms

_COPY_VERBS = frozenset(terms("copy transcribe transcript transcription ocr extract read type write print output"))
_TEXT_NOUNS = frozenset(terms("text words written wording"))
# Words that add nothing to "copy this": its manner, and names for the picture as a whole.
_FILLER = frozenset(
    terms(
        """all every everything full whole entire complete exact exactly verbatim word line lines content contents out
        down appears visible see plain raw original including keep keeping preserve format formatting character return
        picture image photo screenshot screen scan page document file pdf attached terminal console window code receipt
        letter note sign label email message traceback log"""
    )
)
_COPY_IN_OTHER_LANGUAGES = re.compile(
    r"(?i)\b(?:transcri[bpsv]|transkri[bp]|trascri|abschreib|abtipp)|文字起こし|转录|提取文字"
)
_OVERVIEW = frozenset(terms("summary summarise summarize overview outline gist tldr describe topic subject main key"))
_WHOLE_PAGE = frozenset(terms("summary summarise summarize describe translate explain rewrite proofread fix wrong"))
# Words of a question that a document need not share with it: they name the document, or are light verbs.
NOT_SEARCHED = _OVERVIEW | set(
    terms(
        """document file pdf text paper report manual page attached according mention explain point brief answer find
        stand located called need exist happen kind sort"""
    )
)
_PAGE_NUMBER = re.compile(r"(?i)\b(?:pages?|p\.|seite|página|pagina)\s*(\d{1,5})\b")
_QUESTION = re.compile(r"(?i)[?？]|^\s*(?:what|which|who|when|where|why|how|is|are|does|do|did|find|tell)\b")
_LOOKUP = re.compile(
    r"(?i)\W*(?:(?:please|and|so|at|by|for|from|in|of|on|to|with) )*"
    r"(?:what|which|who|whose|when|where|how (?:many|much|long|old)|(?:tell|give|show) me|copy|read|find)\b"
)
_REASONING = re.compile(
    r"(?i)\b(?:means?|meaning|cause[sd]?|should|could|would|if|than|most|least|(?:high|low|larg|small|bigg|long|short|"
    r"cheap|earli|lat|new|old|b)est|maximum|minimum|difference|all|list|used for|purpose)\b|\b(?:what|which)\b.*\bare\b"
)
_REFERS_BACK = re.compile(r"(?i)\b(?:that|it|those|them|you|your|above)\b")
_ABOUT_PRINT = re.compile(r"(?i)\b(?:text|says?|read|written|words?|print(?:ed)?|sign|label|code|number|name|title)\b")
_ABOUT_LOOKS = re.compile(
    r"(?i)\b(?:figure|chart|graph|diagram|picture|photo|image|logo|colou?r|looks?|drawing|map|bar|icon|axis)s?\b"
)


def wants_transcript(question: str) -> bool:
    """Whether it asks for all of the text, and not for one value or for something done with the text."""
    asked = set(terms(without_page_numbers(question)))
    if re.match(r"(?i)\s*(?:is|are|does|how|why|who|where|when)\b", question):
        return False
    if asked - _COPY_VERBS - _TEXT_NOUNS - _FILLER:
        return bool(_COPY_IN_OTHER_LANGUAGES.search(question)) and len(asked - _FILLER) <= 3 and not asked & _COPY_VERBS
    # "Write an email" and "What type of file?" have such a verb, and ask for no copy.
    is_plain_verb = not asked.isdisjoint(_COPY_VERBS - set(terms("type write print output")))
    is_phrase = bool(re.search(r"(?i)\b(?:type|write|print) (?:\w+ )?(?:out|down)\b|\bwhat does .* say\W*$", question))
    return is_plain_verb or is_phrase or not asked.isdisjoint(_TEXT_NOUNS)


def pages_named(question: str) -> list[int]:
    return list(dict.fromkeys(map(int, _PAGE_NUMBER.findall(question))))


def without_page_numbers(question: str) -> str:
    return _PAGE_NUMBER.sub(" ", question)


def is_pointed(question: str) -> bool:
    """Whether a few lines can answer it. A summary, a translation or an explanation needs the whole page."""
    return _WHOLE_PAGE.isdisjoint(terms(question)) and not re.match(r"(?i)\s*why\b", question)


def is_lookup(question: str) -> bool:
    """Whether it asks for one thing that may be printed, and needs no comparing, reasoning or looking."""
    is_one_question = len(re.findall(r"(?i)\b(?:what|which|who|when|where|how)\b", question)) <= 1
    return (
        bool(_LOOKUP.match(question))
        and is_one_question
        and not (_REASONING.search(question) or is_about_looks(question))
    )


def asks_for_a_fact(question: str, *, is_follow_up: bool) -> bool:
    """Only such a question can be answered by saying that the document does not tell."""
    is_general = not _OVERVIEW.isdisjoint(terms(question)) or (is_follow_up and _REFERS_BACK.search(question))
    return bool(_QUESTION.search(question)) and not is_general


def is_about_print(question: str) -> bool:
    return bool(_ABOUT_PRINT.search(question))


def is_about_looks(question: str) -> bool:
    return bool(_ABOUT_LOOKS.search(question))
