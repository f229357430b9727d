"""Word the offer to set a folder up. The handshake uses it, so it imports nothing."""

_OFFER = (
    "This folder is not set up for ContextOS yet. Unless the owner has declined, offer that first: "
    "call `setup` with no arguments, which writes nothing and tells you what to ask."
)
_OFFER_IF_READ_ONLY = (
    "This folder is not set up for ContextOS yet, and cannot be while this server is read-only. "
    "To set it up, the owner must first turn off the read-only switch in its settings."
)


# A hook serves every connection to a vault, and cannot know which of them may write.
IF_NO_SETUP_TOOL = "If there is no `setup` tool, the connection is read-only: offer nothing."


def setup_offer(read_only: bool) -> str:
    """Return what an assistant is told about a folder that is not set up."""
    return _OFFER_IF_READ_ONLY if read_only else _OFFER
