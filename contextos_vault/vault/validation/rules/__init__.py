"""Check notes against the contracts. There is one module for each family of rules."""
