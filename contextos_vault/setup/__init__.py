"""Create and upgrade a vault, connect it to its clients, and check that it all works."""
