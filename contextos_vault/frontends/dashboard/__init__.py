"""Serve the dashboard: an HTTP server on loopback, and the page in `page/`."""
