"""Telling a pair of element numbers, such as the buses "37,38", from a number with a decimal comma."""

import pandas as pd

from sevgui.data.readers.column_parser import TextColumnParser
from sevgui.data.readers.identifiers import has_only_ascending_pairs, has_only_lists
from sevgui.data.readers.number_parser import MarkEvidence
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import AmbiguousFormatError


def keep_pairs_as_text(
    parsers: dict[str, TextColumnParser],
    body: pd.DataFrame,
    body_evidence: MarkEvidence,
    context: ReadContext,
) -> None:
    """Make the columns of pairs categorical if the file's other numbers have decimal points.

    `body_evidence` is that of the columns of `body` that are already numeric. Raise AmbiguousFormatError if
    the only dots are as in 1.250, which the pairs would otherwise turn into 1250.
    """
    options = context.options
    examples = {name: example for name, parser in parsers.items() if (example := _find_pair(parser, context))}
    if not examples or options.decimal == ",":
        return
    other_numbers = [
        parser.numbers for name, parser in parsers.items() if parser.numbers and name not in examples
    ]
    evidence = body_evidence.union(*(numbers.mark_evidence for numbers in other_numbers))
    has_native_floats = options.separator is None and any(dtype.kind == "f" for dtype in body.dtypes)
    if options.decimal is None and (",", "decimal") in evidence:
        return
    for name, example in examples.items():
        if options.decimal == "." or (".", "decimal") in evidence or has_native_floats:
            parsers[name].numbers = None
            context.log_change(
                f'"{name}": kept as text, taking {example} for a list. '
                "If it is a number, set the decimal mark to a comma."
            )
        elif options.separator == "," and any(
            numbers.ambiguous_masks["."].any() for numbers in other_numbers
        ):
            raise AmbiguousFormatError(
                f'"{name}" holds {example}, and nothing in the file settles the decimal mark.',
                "decimal",
                {f"{example} is a list": ".", f"{example} is a number": ","},
            )


def _find_pair(parser: TextColumnParser, context: ReadContext) -> str | None:
    """Return a cell such as 37,38 if the whole column could be lists, else None.

    Outside a comma-separated file decimal commas are common, so the pairs must also be ascending.
    """
    if not parser.numbers or context.format_defaults.is_numeric_column(parser.name):
        return None
    pairs = parser.texts[parser.numbers.decimal_masks[","]]
    if pairs.empty or not has_only_lists(parser.texts):
        return None
    return str(pairs.iloc[0]) if context.options.separator == "," or has_only_ascending_pairs(pairs) else None
