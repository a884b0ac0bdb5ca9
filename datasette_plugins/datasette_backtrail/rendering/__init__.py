"""Rows, values and addresses as the pages show them."""
