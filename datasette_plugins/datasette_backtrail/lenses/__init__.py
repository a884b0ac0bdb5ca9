"""A lens on the site: its page, its chart and its exports."""
