"""Define the rules, with one module for each family of them."""
