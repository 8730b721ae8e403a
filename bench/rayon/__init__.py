"""Unchanged Rayon programs, on filch and on Rayon itself."""
