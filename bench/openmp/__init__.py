"""Compares OpenMP runtimes on unchanged programs."""
