"""Going on from the page on which a change is reviewed."""

import re


def sealed_draft(review):
    found = re.search(r'name="draft" value="([^"]+)"', review.text)
    assert found, review.text
    return found[1]


def save_review(client, review, **fields):
    """Press Save on the page that `review` holds."""
    return client.submit("/changes", {"draft": sealed_draft(review), **fields})
