"""What each view of the dashboard shows, as JSON values, and what its buttons do."""
