"""Find the notes that a query should read. The index is a cache, which the notes can rebuild."""
