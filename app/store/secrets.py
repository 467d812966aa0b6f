"""The values behind the placeholders of sources. They belong to no revision, so a rollback revives none."""

from collections.abc import Mapping

from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session

from .models.policy import Secret
from .models.state import State
from .vault import Vault

Secrets = dict[str, dict[str, str]]  # By source, then by the name in the placeholder.


def load_secrets(session: Session, vault: Vault) -> tuple[int, Secrets]:
    """The current revision and its secrets, in one statement, so that new ones never meet an old URL."""
    query = select(State.revision, Secret.source, Secret.name, Secret.value).outerjoin_from(
        State, Secret, true()
    )
    rows = session.execute(query).all()
    secrets: Secrets = {}
    for _, source, name, value in rows:
        if source is not None:
            secrets.setdefault(source, {})[name] = vault.unseal(value).decode()
    return rows[0].revision, secrets


def replace_secrets(session: Session, vault: Vault, source: str, values: Mapping[str, str]) -> None:
    session.execute(delete(Secret).where(Secret.source == source))
    session.add_all(
        Secret(source=source, name=name, value=vault.seal(text.encode())) for name, text in values.items()
    )
