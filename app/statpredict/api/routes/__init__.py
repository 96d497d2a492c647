"""The routes and their schemas, one file a resource."""
