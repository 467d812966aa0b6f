import pytest
from click.testing import CliRunner

from tests.support.console import PASSWORD
from toolbooth.cli import main
from toolbooth.identity.staff import staff_for_token


@pytest.fixture
def run(gateway, environment):
    return lambda line, typed=None: CliRunner(env=environment).invoke(main, f"staff {line}", input=typed)


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        ("", f"{PASSWORD}\n{PASSWORD}\n"),
        ("--password-stdin", PASSWORD),
        ("--password-stdin", f"\ufeff{PASSWORD}\r\n"),
    ],
)
def test_a_password_may_be_typed_or_piped(run, stranger, option, typed):
    added = run(f"add Ops --as Admin {option}", typed)
    assert (added.exit_code, added.stdout.strip()) == (0, "")
    assert stranger.sign_in("ops").status_code == 302


def test_a_token_is_printed_alone_and_listed_by_its_prefix(gateway, run, add_staff):
    add_staff("auditor")
    secret = run("token auditor --expires 2h").stdout.removesuffix("\n")
    assert staff_for_token(gateway.store, secret).role == "auditor"
    assert run("list").stdout.splitlines()[1].split() == ["auditor", "auditor", "password", secret[:12]]
    assert run("remove auditor").exit_code == 0
    assert staff_for_token(gateway.store, secret) is None


def test_a_new_password_lifts_a_lock_out(run, stranger, add_staff):
    add_staff("admin")
    for _ in range(10):
        stranger.sign_in("admin", "a guess")
    assert stranger.sign_in("admin").status_code == 400
    run("password admin --password-stdin", "another long password")
    assert stranger.sign_in("admin", "another long password").status_code == 302


@pytest.mark.parametrize(
    ("line", "typed", "cause"),
    [
        ("add admin --as auditor", None, "already a member of staff"),
        ("add other --as auditor --password-stdin", "", "needs 12 to"),
        ("add other --as auditor --password-stdin", "two lines\nof a password", "one line"),
        ("add other --as auditor --password-stdin", PASSWORD.encode("utf-16"), "UTF-8"),
        ("token nobody", None, "No member of staff is called 'nobody'"),
        ("token admin --expires 0d", None, "must last longer"),
        ("reset-two-step nobody", None, "No member of staff"),
        ("remove admin", None, "last admin"),
    ],
)
def test_a_failure_names_its_cause(run, add_staff, line, typed, cause):
    add_staff("admin")
    failed = run(line, typed)
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert cause in failed.stderr
