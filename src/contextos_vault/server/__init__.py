"""The MCP server. It speaks the protocol, and the desk does the rest."""
