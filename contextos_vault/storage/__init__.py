"""Read and write files: transactions, undo history, the disk cache and child processes."""
