"""The audit document, as a workbook (`sheets.py`) or as a page to read and print (`page.py`)."""
