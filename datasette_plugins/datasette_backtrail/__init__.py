"""The site: Datasette plugins, one job each."""
