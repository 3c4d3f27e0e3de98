"""Matching of equipment names within the name of a severity."""

from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import (
    CIRCUIT_SUFFIX_WORDS,
    ELEMENT_SYNONYMS,
    ELEMENT_WORDS,
    OUTAGE_WORDS,
    SERVICE_WORDS,
)


def is_element_named_in(element: str, severity: str) -> bool:
    """Return whether the name `severity` mentions `element`.

    "Severity: line 3-4" mentions "LINE_3_4 status", but not "Line 3", "Line 3-45" or "Line 13-4".
    """
    element_words = _extract_element_words(element)
    severity_words = _extract_element_words(severity)
    if _has_element_sequence(element_words, severity_words):
        return True
    # The element type may be omitted, as in "Severity G32-1", unless another type is named.
    return (
        len(element_words) > 2
        and element_words[0] in ELEMENT_WORDS
        and not ELEMENT_WORDS & set(severity_words) - set(element_words[1:])
        and _has_element_sequence(element_words[1:], severity_words)
    )


def _extract_element_words(name: str) -> list[str]:
    """Return the words of `name` without service and outage words, with synonyms normalised."""
    words = parse_header(name).words
    return [
        ELEMENT_SYNONYMS.get(word, word)
        for word in words
        if word not in SERVICE_WORDS and word not in OUTAGE_WORDS
    ]


def _has_element_sequence(element_words: list[str], severity_words: list[str]) -> bool:
    """Return whether `element_words` occur in `severity_words` other than as part of a longer identifier."""
    if not element_words or (len(element_words) == 1 and element_words[0].isdigit()):
        return False
    for start in range(len(severity_words) - len(element_words) + 1):
        if severity_words[start : start + len(element_words)] != element_words:
            continue
        previous_word = "".join(severity_words[:start][-1:])
        next_word = "".join(severity_words[start + len(element_words) :][:1])
        is_type_only = set(element_words) <= ELEMENT_WORDS  # "line" alone must not match "line loading"
        is_prefix = next_word.isdigit() or next_word in CIRCUIT_SUFFIX_WORDS or (is_type_only and next_word)
        if not is_prefix and not (element_words[0].isdigit() and previous_word.isdigit()):
            return True
    return False
