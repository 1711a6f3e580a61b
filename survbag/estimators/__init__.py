"""What users call. No numerics live here."""
