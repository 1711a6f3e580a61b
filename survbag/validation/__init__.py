"""From fitted models to held-out predictions, and from those to a report."""
