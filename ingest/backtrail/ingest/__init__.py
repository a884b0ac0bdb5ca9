"""One pass over both stores: find the roots, archive what changed, read it into rows and write them."""
