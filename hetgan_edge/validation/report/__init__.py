"""A validation as words, tables, JSON and a page."""
