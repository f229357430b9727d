"""The dashboard: an HTTP server on loopback, and the page that it serves from `page/`."""
