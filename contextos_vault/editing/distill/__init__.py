"""Distillation moves history from contexts to logs and applies new evidence, with no model."""
