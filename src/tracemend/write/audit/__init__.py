"""An audit as text, JSON, JUnit, a workbook or a page."""
