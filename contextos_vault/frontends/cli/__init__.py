"""Parse the `vault` command's arguments, call the library and print the result."""
