"""The preview of a write that no agent has asked for. Nothing is queued, and nothing is written."""

from ...errors import ToolboothError
from ...identity.users import existing_user
from ...policy.caller import Caller
from ...tools.definition import Arguments
from ..admission import Claim, Visit
from ..call import Call
from ..gateway import Gateway
from .preview import Preview
from .previewing import make_preview


def rehearse(gateway: Gateway, claim: Claim, name: str, arguments: Arguments) -> Preview:
    """No decision is made, so the tool may be off. The record is read, and logged, as the claim's staff."""
    assert claim.staff
    stamp = gateway.store.stamp()
    user = existing_user(gateway.store, claim.user) if claim.user else None
    caller = Caller("", user=user, account=claim.account)
    call = Call(Visit(gateway, claim, stamp, gateway.live(stamp), caller), name, arguments)
    if call.tool is None or call.tool.built_in or call.tool.method.is_read:
        raise ToolboothError(f"{name} is not a write of any source, so it has no preview.")
    call.refuse_our_keys()
    return make_preview(call, call.tool, call.tool.checked(arguments))
