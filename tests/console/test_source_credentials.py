from tests.console.test_source_pages import FIND
from tests.support.forms import Page


def test_an_unknown_way_of_signing_in_is_a_mistake_in_the_form(admin):
    page = Page(admin, "/sources/_add").press(FIND, name="a", location="http://127.0.0.1/a", way="other")
    assert page.response.status_code == 400
