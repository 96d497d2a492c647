"""The client's methods, one a route, grouped as the API's routes are."""
