"""Why a model predicts what it does: Shapley values, and equations in print."""
