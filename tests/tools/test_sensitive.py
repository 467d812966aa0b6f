import copy

import pytest

from tests.support.definitions import taking
from toolbooth.tools.sensitive import (
    MASK,
    field_names,
    is_personal_name,
    is_plain_setting,
    is_secret_name,
    mask_secrets,
)

SECRET = """api_key password token Authorization DOLAPIKEY clientSecret X-Api-Key PRIVATE-TOKEN AuthToken pwd
AWS_SECRET_ACCESS_KEY password_confirmation password2 newPassword Set-Cookie privateKeyPem
db_pass credentials SigningCAKey"""
NOT_SECRET = """page_token nextPageToken max_tokens sort_key author token_type secret_name password_policy
key passenger bypass shipping public_key idempotency_token tokenizer keyword session_id"""


def test_secret_names_are_told_from_their_lookalikes():
    assert [name for name in SECRET.split() if not is_secret_name(name)] == []
    assert [name for name in NOT_SECRET.split() if is_secret_name(name)] == []
    assert not is_secret_name(f"secret{'1' * 90}x")


@pytest.mark.parametrize(
    "name", ["Accept-Language", "Content-Type", "User-Agent", "api-version", "lang", "TZ"]
)
def test_plain_settings(name):
    assert is_plain_setting(name)


@pytest.mark.parametrize("name", ["X-Custom", "key", "version_token", "CONVERSION_ID", "X-Version-Key"])
def test_anything_else_may_be_a_credential(name):
    assert not is_plain_setting(name)


def test_secrets_are_masked_at_any_depth_in_a_copy():
    env = [{"name": "DB_PASSWORD", "value": "x"}, {"name": "PORT", "value": "1"}]
    value = {"to": "a", "users": [{"api_key": {"a": "x"}, "reset_password": True}], "env": env}
    before = copy.deepcopy(value)
    assert mask_secrets(value) == {
        "to": "a",
        "users": [{"api_key": MASK, "reset_password": True}],
        "env": [{"name": "DB_PASSWORD", "value": MASK}, env[1]],
    }
    assert value == before


def test_the_schema_can_mark_a_secret():
    login = taking(word={"anyOf": [{"format": "password"}, {"type": "null"}]}, seed={"writeOnly": True})
    schema = taking(logins={"items": {"$ref": "#/$defs/Login"}}) | {"$defs": {"Login": login}}
    masked = mask_secrets({"logins": [{"word": "x", "seed": "y", "user": "u"}, {"seed": 3}]}, schema)
    assert masked == {"logins": [{"word": MASK, "seed": MASK, "user": "u"}, {"seed": 3}]}


def test_personal_fields_are_suggested_from_any_depth():
    person = taking(firstName={}, date_of_birth={}, email_verified={}, mac_address={}, phone={})
    schema = taking(id={}, email={}, people={"items": {"$ref": "#/$defs/P"}}) | {"$defs": {"P": person}}
    assert set(filter(is_personal_name, field_names(schema))) == {
        "email",
        "firstName",
        "date_of_birth",
        "phone",
    }
