"""The MCP tools. Each file holds the schemas and handlers of a few, and `registry` lists all."""
