"""Tools from a Swagger 2.0 or OpenAPI 3 description."""
