"""The studio: one page, and the HTTP API behind it, which also serves a team."""
