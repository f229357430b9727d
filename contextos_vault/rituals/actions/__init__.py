"""Run the steps of a ritual that need no answer from a person or a model."""
