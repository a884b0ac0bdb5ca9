"""The archive's format. A released step never changes: add a new one, and raise FORMAT in `store`."""

from sqlite_utils import Database, Migrations

migrations = Migrations("backtrail")


@migrations()
def m001_files_chunks_and_journal(db: Database) -> None:
    db.executescript("""
        create table facts (name text primary key, value any not null) strict;
        insert into facts values
            ('archive_id', lower(hex(randomblob(16)))), ('fingerprint_key', randomblob(32)), ('revision', 0);

        -- One row for each version of a file.
        create table files (
            id integer primary key autoincrement,
            path text not null,
            version integer not null,
            root_kind text not null,
            root text not null,
            size integer not null default 0,
            modified_at text not null,
            first_seen text not null,
            replaced_at text,
            gone_at text,
            -- Size, mtime, ctime and inode when last read; null if the file must be read again.
            signature text,
            -- 1 while a large file's middle chunks have not been compared with the disk since it grew.
            spot_checked integer not null default 0,
            revision integer not null,
            unique (path, version)
        ) strict;
        create index files_by_revision on files (revision);

        create table chunks (
            file_id integer not null references files,
            offset integer not null,
            length integer not null,
            lines_before integer not null,
            sha256 blob not null,
            -- The digest of the bytes on disk, if lines were blanked before they were kept.
            disk_sha256 blob,
            zstd blob not null,
            primary key (file_id, offset)
        ) strict;

        -- Paths that the latest ingest could not, or would not, read.
        create table unread (root text not null, path text not null, kind text not null, detail text not null) strict;

        create table journal (
            id integer primary key autoincrement,
            at text not null,
            kind text not null,
            body text not null
        ) strict;

        pragma user_version = 1;
    """)


@migrations()
def m002_chunks_packed_against_earlier_ones(db: Database) -> None:
    db.executescript("""
        -- A chunk that is listed here was compressed with its bases, joined in the order of this key, as dictionary.
        create table chunk_bases (
            file_id integer not null,
            offset integer not null,
            base_file_id integer not null,
            base_offset integer not null,
            primary key (file_id, offset, base_file_id, base_offset)
        ) strict, without rowid;
        create index chunk_bases_by_base on chunk_bases (base_file_id, base_offset);

        pragma user_version = 2;
    """)
