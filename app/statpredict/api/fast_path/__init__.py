"""Small predictions, answered in the HTTP parser's callback without an ASGI request."""
