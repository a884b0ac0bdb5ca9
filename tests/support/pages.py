"""Reading the site's pages and exports."""

import csv
import html
import io
import re


def row_count(page):
    return int(re.search(r'class="row-count">([\d,]+) row', page.text)[1].replace(",", ""))


def links(text, inside=""):
    """Address and text of each link whose tag starts with `inside`."""
    found = re.findall(rf'<a {re.escape(inside)}[^>]*?href="([^"]*)"[^>]*>(.*?)</a>', text, re.DOTALL)
    return [(html.unescape(address), plain(content)) for address, content in found]


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


def csv_rows(response):
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def gaps_in(lines):
    return " ".join(line["text"] for line in lines)
