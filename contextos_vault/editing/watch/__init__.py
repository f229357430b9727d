"""`vault watch`: keeping findings, seals and two generated notes current as the vault changes."""
