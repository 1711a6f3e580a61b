"""The Python half of the R package. It only translates."""
