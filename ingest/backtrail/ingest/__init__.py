"""One pass over both stores. `one_pass` finds the `roots`, archives what changed and starts a load:

1. `catalog` lists the archive's files in the index's `sources` table.
2. `file_reader` turns their unread bytes into `row_batches`. For a large load the `worker` process runs it.
3. `loader` writes those rows, and commits after each group of files.
"""
