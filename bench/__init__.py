"""Measures Weir against its targets. To add a benchmark, list its function in __main__.py."""
