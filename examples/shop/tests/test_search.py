from types import SimpleNamespace as Record

from search import search_products


def test_a_search_ignores_case_and_accents():
    products = [Record(name="Café")]
    assert search_products(products, query="cafe") == products
