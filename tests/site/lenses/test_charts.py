from itertools import combinations, permutations

from backtrail.lenses.state_model import STATES, StateModel, Transition
from datasette_backtrail.lenses.charts import diagram_of


def test_counts_keep_apart_even_with_every_transition():
    transitions = [Transition(before, after, 9, 20) for before, after in permutations(STATES, 2)]
    diagram = diagram_of(StateModel(dict.fromkeys(STATES, 1), set(), transitions))
    labels = [arrow.label for arrow in diagram.arrows]
    assert min(abs(one - other) for one, other in combinations(labels, 2)) > 12
    assert min(abs(label - centre) for label in labels for centre in diagram.centres.values()) > diagram.radius


def test_the_page_draws_each_transition_and_fits_a_phone(sample_site, browse):
    transitions = sample_site.get("/backtrail/transitions.json?_shape=array&project=storefront").json()
    page = browse(sample_site, "/backtrail/states?project=storefront")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator(".state-diagram .count").all_text_contents() == [str(row["times"]) for row in transitions]
    box = page.locator(".state-diagram svg").bounding_box()
    assert box["width"] > 300 and box["x"] + box["width"] <= 390
    spans = page.locator('a[href*="/state_spans?"][href*="state=generating"]').first.get_attribute("href")
    assert "generating" in sample_site.get(spans).text
    page.click(".lens-tabs a:text-is('Transitions')")
    assert "/backtrail/transitions?project=" in page.url
