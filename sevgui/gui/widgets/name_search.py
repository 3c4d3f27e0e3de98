"""The matching rule of the search fields above lists of names."""


def matches_search(name: str, search_text: str) -> bool:
    """Return whether `name` contains every word of `search_text`, in any order and ignoring case."""
    folded_name = name.casefold()
    return all(term in folded_name for term in search_text.casefold().split())
