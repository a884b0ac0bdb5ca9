"""The page that shows what the model was sent for one call."""

import re

from datasette import NotFound, Response

from backtrail.evidence import open_evidence
from backtrail.replay import report
from backtrail.replay.calls import UnknownCall, replay
from backtrail.replay.origins import CLOSING_TAG, OPENING_TAG, Json
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page

TONES = {"verified": "good", "parts verified": "good", "incomplete": "warn", "digest differs": "bad"}


@page("request.html")
def request_page(visit: Visit) -> Context | Response:
    # Everything is worked out here, since the archive is closed by the time that the template runs.
    with open_evidence(visit.folder) as evidence:
        try:
            replayed = replay(visit.db, evidence, visit.part("id"))
        except UnknownCall as error:
            raise NotFound(str(error)) from error
        if visit.part("json"):
            return Response.json(report.as_json(replayed))
        title = visit.db.execute("select title from sessions where id = ?", [replayed.facts["session_id"]]).fetchone()
        context = {
            "replay": replayed,
            "call_id": visit.part("id"),
            "session_title": title and title[0],
            "tone": TONES.get(replayed.status, "info"),
            "not_measured": replayed.not_measured,
        }
        if sent := replayed.request:
            sizes = [(key, name, sent.sizes[key]) for key, name in report.SIZE_NAMES.items() if sent.sizes[key]]
            context |= {
                "sizes": sizes,
                "unseen": sum(sent.sizes[key] for key in report.NEVER_SHOWN),
                "longest": max(
                    [1, *(part.chars for part in sent.parts), *(p.chars for m in sent.messages for p in m.pieces)]
                ),
                "params": sent.params,
                "change_summary": report.change_summary(replayed),
                "grades": report.GRADES,
                "image_address": image_address,
                "preview": preview,
            }
        return context


def image_address(source: Json) -> str | None:
    """Only a stored bitmap is drawn: an address would leave the page, and SVG is markup."""
    address = f"data:{source.get('media_type')};base64,{source.get('data')}"
    return address if re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*", address) else None


def preview(text: str) -> str:
    opening = text[:240].partition("\n\n{\n")[0]  # a tool's schema follows its description
    return " ".join(opening.removeprefix(OPENING_TAG).removesuffix(CLOSING_TAG).split())


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/request/(?P<id>[^/]+?)(?P<json>\.json)?$", request_page)]
