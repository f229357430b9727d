"""Offer the library as an MCP server, a dashboard and a command line."""
