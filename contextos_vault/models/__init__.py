"""Call the models that the user has chosen: `chat/` for answers, `embeddings/` for search."""
