"""Datasette plugins, one job each. Every module here is registered when the site starts."""
