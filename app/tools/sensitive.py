"""Telling by its name whether a value is a credential, a plain setting or personal data."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from .definition import Schema
from .schemas import Defs, facets
from .words import snake

MASK = "[masked]"

# Each is matched against a name in snake case. What a name stands for is said at its end:
# `api_token` is a secret, `token_url` is not.
_SECRET = re.compile(
    r"""(?:
        pass_?(?:word|wd|phrase|code)s? | secrets? | token | credentials? | authori[sz]ation | cookies?
      | (?:api|access|auth|refresh)_?tokens | (?:connection|conn)_?string | (?:recovery|backup)_codes?
      | (?:api|access|secret|private|priv|signing|encryption|master|license|licence|subscription|auth
          |app|application|client|consumer|account|service|session|shared|admin|unlock|functions)_?keys?
      | (?:^|_)(?:ca|tls|ssl|hmac|webhook)_?key
      | (?:^|_)(?:pass|pwd|pw|auth|jwt|bearer|otp|totp|pin|pat|psk|cvv|cvc|dsn|sig|hmac|authentication
          |j?sessionid|phpsessid|client_assertion|code_verifier|registry_config)
    )(?:_?(?:value|hash|plain|text|string|data|pem|json|header|base_?64|b_?64|confirm|confirmation|again
        |repeat|new|old|crypted|encrypted|\d))*$""",
    re.VERBOSE,
)
_CURSOR = re.compile(
    r"(?:^|_)(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|resume"
    r"|idempotency|max|min|per|stop|eos|pad)_?token$"
)
_PLAIN = re.compile(
    r"^accept|^content_(?:type|language)$|^user_?agent$|(?<!con)version|^lc_|^(?:cache_control|prefer|path|home|term)$"
    r"|(?:^|_)(?:format|lang|language|locale|tz|time_?zone|charset|encoding|pretty|log_level|debug|region)$"
)
_PERSONAL = re.compile(
    r"""(?:^|_)(?:
        e_?mails?(?:_address(?:es)?)? | (?:tele|cell_?|mobile_?)?phones?(?:_?number|_pro|_perso|_mobile)?
      | mobile | fax | (?:first|last|middle|given|family|maiden|real|sur)_?name | birth_?(?:date|day|place)?
      | dob | gender | nationality | religion | ethnicity | marital_status | salary | ssn | iban
      | (?:social_security|passport|card|tax|account|drivers?_license)_(?:number|no) | passport
      | (?:national|tax)_id | credit_card | street(?:_address)? | zip(?:_?code)? | post(?:al)?_?code
      | (?:home|postal|billing|shipping|mailing|ip)_address | address_line
    )(?:_?\d)?$|^address(?:_?\d)?$""",
    re.VERBOSE,
)
_LONGEST_NAME = 100


@lru_cache(maxsize=8192)
def _is_secret(name: str) -> bool:
    spelled = snake(name)
    return bool(_SECRET.search(spelled)) and not _CURSOR.search(spelled)


def is_secret_name(name: str) -> bool:
    # Agents choose these names, and the cache must not keep a megabyte for each.
    return _is_secret(name[-_LONGEST_NAME:])


def is_connection_string(name: str) -> bool:
    return bool(re.search(r"(?:^|_)dsn|conn(?:ection)?_?string", snake(name)))


def is_plain_setting(name: str) -> bool:
    """Whether a header, query or environment value of this name is plainly no credential."""
    spelled = snake(name)
    return bool(_PLAIN.search(spelled)) and not is_secret_name(name) and not spelled.endswith("key")


def mask_secrets(value: Any, schema: Schema | None = None) -> Any:
    """A copy without the secrets. Null, true and false stay: they hide nothing, and approvers need them."""
    defs = schema.get("$defs", {}) if schema else {}
    return _mask(value, list(facets(schema, defs)) if schema else [], defs)


def _parts(schemas: Iterable[Any], defs: Defs) -> list[Schema]:
    return list({id(part): part for schema in schemas for part in facets(schema, defs)}.values())


def _mask(value: Any, parts: list[Schema], defs: Defs) -> Any:
    if value is None or isinstance(value, bool):
        return value
    for part in parts:
        if part.get("format") == "password" or (part.get("writeOnly") is True and isinstance(value, str)):
            return MASK
    if isinstance(value, list):
        given = [each for part in parts for each in (part.get("items"), *part.get("prefixItems", ()))]
        items = _parts(given, defs)
        return [_mask(each, items, defs) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: MASK
        if _holds_secret(value, key)
        else _mask(each, parts and _parts(_schemas_of(key, parts), defs), defs)
        for key, each in value.items()
    }


def _holds_secret(record: dict[Any, Any], key: Any) -> bool:
    if record[key] is None or isinstance(record[key], bool):
        return False
    if key in ("value", "Value"):  # As in {"name": "DB_PASSWORD", "value": …}.
        labels = (record.get(label) for label in ("name", "key", "type", "Name", "Key"))
        return any(isinstance(label, str) and is_secret_name(label) for label in labels)
    return is_secret_name(str(key))


def _schemas_of(key: str, parts: list[Schema]) -> Iterator[Any]:
    for part in parts:
        if key in part.get("properties", ()):
            yield part["properties"][key]
        else:
            yield part.get("additionalProperties")
            yield from part.get("patternProperties", {}).values()


def is_personal_name(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and bool(_PERSONAL.search(snake(name)))


def field_names(schema: Any) -> set[str]:
    """At any depth."""
    names: set[str] = set()
    pending: list[Any] = [schema]
    seen: set[int] = set()
    for each in pending:
        if isinstance(each, dict | list) and id(each) not in seen:
            seen.add(id(each))
            pending += each.values() if isinstance(each, dict) else each
            if isinstance(each, dict) and isinstance(each.get("properties"), dict):
                names.update(map(str, each["properties"]))
    return names
