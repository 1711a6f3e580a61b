"""Survival arithmetic: arrays in, arrays out."""
