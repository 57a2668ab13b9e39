"""Write small PDFs with text at given places."""

import zlib

WIDTH, HEIGHT = 612, 792
FONTS = {"F": "Helvetica", "B": "Helvetica-Bold"}
SCAN = f"q {WIDTH} 0 0 {HEIGHT} 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def text(words, y, x=72, size=10, font="F"):
    """`y` counts from the top of the page."""
    escaped = words.replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {x} {HEIGHT - y} Td ({escaped}) Tj ET\n"


def lines(*texts, y=100, x=72):
    return "".join(text(words, y + 12 * at, x) for at, words in enumerate(texts))


def pdf(*pages, trailer="", page_settings="", is_packed=False):
    fonts = "".join(
        f"/{key} <</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in FONTS.items()
    )
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        content = zlib.compress(page.encode()).decode("latin-1") if is_packed else page
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {WIDTH} {HEIGHT}]{page_settings}"
            f"/Resources<</Font<<{fonts}>>>>/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(content)}{'/Filter/FlateDecode' * is_packed}>>\n"
            f"stream\n{content}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\n"
    end += f"startxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("latin-1")
