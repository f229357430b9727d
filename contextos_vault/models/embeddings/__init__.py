"""Load and run the embedding model and the reranker for search by meaning."""
