"""`vault adopt`: set the toolkit up in a vault that has its own folders, and change none of it."""
