import unicodedata


def strip_accents(text):
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()


def search_products(products, query):
    return [p for p in products if strip_accents(query) in strip_accents(p.name)]
