"""Ask and apply the steps of a ritual that need an answer."""
