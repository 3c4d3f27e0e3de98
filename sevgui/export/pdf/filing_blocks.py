"""The parts that make a PDF fit to file: its title block, signature block and footer."""

from datetime import date

from sevgui.export.pdf.document import SMALL_FONT_SIZE, PdfColumn, PdfDocument
from sevgui.export.study_basis import describe_export, list_signatories
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.study.document_details import DocumentDetails


def format_footer(study_name: str, details: DocumentDetails, subject: str) -> str:
    parts = [study_name, subject, date.today().isoformat()]
    if details.revision:
        parts.insert(1, f"revision {details.revision}")
    return " · ".join(filter(None, parts))


def add_title_block(document: PdfDocument, document_type: str, title: str, fingerprint: str) -> None:
    """Start the first page, with the title, the date, the program's version and `fingerprint`."""
    document.add_page()
    document.add_text(document_type, 13, PRINT_COLORS.accent, is_bold=True)
    document.add_text(title, 21 if len(title) < 55 else 14, is_bold=True)
    document.add_text(describe_export(fingerprint), SMALL_FONT_SIZE, PRINT_COLORS.muted)


def add_signature_block(document: PdfDocument, details: DocumentDetails) -> None:
    """Add the names of the author, checker and approver, each above a space to sign in."""
    signatories = list_signatories(details)
    document.add_spacing(4)
    document.add_table(
        [PdfColumn(role, 1) for role, _ in signatories],
        [[f"{name or 'Name:'}\n\nSignature and date:" for _, name in signatories]],
    )
