"""The standard parallel algorithms, on filch and on oneTBB."""
