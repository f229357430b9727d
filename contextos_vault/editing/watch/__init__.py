"""`vault watch` keeps findings, seals and two generated notes current as a vault changes."""
