"""Routes and schemas: the only package that knows HTTP."""
