"""Distillation: history leaves the contexts, and evidence reaches them, with no model."""
