"""R's formulas: their grammar, algebra and functions, and the design that they describe."""
