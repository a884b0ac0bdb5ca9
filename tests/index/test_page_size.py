from contextlib import closing

from backtrail.index.database import connect_for_writing
from support.homes import Transcript


def test_an_index_with_another_page_size_can_be_rebuilt(home):
    home.folder.create()
    with closing(connect_for_writing(home.folder.index, page_size=4096)) as db:
        db.execute("create table from_another_release (id)")
    session = Transcript()
    session.prompt("hello")
    assert home.ingest(session).rebuilt
    assert home.sql("select title from sessions") == [("hello",)]
