"""Making PDFs and office files."""

import io

import openpyxl
from fpdf import FPDF

from support.files import zip_of

_SCHEMAS = "http://schemas.openxmlformats.org"
_NAMESPACES = {
    "w": "wordprocessingml/2006/main",
    "m": "officeDocument/2006/math",
    "r": "officeDocument/2006/relationships",
    "a": "drawingml/2006/main",
    "d": "drawingml/2006/diagram",
    "wp": "drawingml/2006/wordprocessingDrawing",
}

BOLTS = [("Bolt", "Torque"), ("M6", "10 Nm"), ("M8", "25 Nm")]


def pdf_of(*pages, password=None):
    """A page is a text, a table, a picture or nothing."""
    pdf = FPDF()
    pdf.set_font("helvetica")
    for page in pages:
        pdf.add_page()
        if isinstance(page, list):
            pdf.start_section("Tightening")
            pdf.cell(text="4.2 Tightening", new_x="LMARGIN", new_y="NEXT")
            with pdf.table(page):
                pass
        elif isinstance(page, str):
            pdf.multi_cell(0, text=page)
        elif page:
            pdf.image(page)
    if password:
        pdf.set_encryption(owner_password="owner", user_password=password)
    return bytes(pdf.output())


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def workbook_of(rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "Limits"
    for row in rows:
        book.active.append(row)
    edit(book.active)
    return saved(book)


def word_of(body, **parts):
    """A Word file from its XML. Each of `parts` is named for its kind, such as `styles`, which is its id too."""
    names = " ".join(f'xmlns:{prefix}="{_SCHEMAS}/{path}"' for prefix, path in _NAMESPACES.items())

    def relations(kinds):
        each = (f'<Relationship Id="{k}" Type="{_SCHEMAS}/{_NAMESPACES["r"]}/{k}" Target="/{k}.xml"/>' for k in kinds)
        return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(each)}</Relationships>'

    types = '<Default Extension="xml" ContentType="application/xml"/>'
    return zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>',
            "_rels/.rels": relations(["officeDocument"]),
            "_rels/officeDocument.xml.rels": relations(parts),
            "officeDocument.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
            **{f"{kind}.xml": f"<w:{kind} {names}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def drawn_pdf(content, *, annotations=(), rotate=0):
    """One page from its drawing commands, with the font `/F`. Annotations that are widgets make up its form."""
    listed = " ".join(f"{6 + n} 0 R" for n in range(len(annotations)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{listed}] >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 800 800] /Rotate {rotate} /Contents 4 0 R /Annots [{listed}]"
        " /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *(f"<< /Type /Annot {each} >>" for each in annotations),
    ]
    text, table = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{text}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF".encode()
