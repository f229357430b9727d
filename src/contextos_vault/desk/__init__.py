"""What an assistant may see and do in a vault, as tools that take JSON and give text."""
