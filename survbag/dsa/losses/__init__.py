"""What a search regresses on, and how its predictions are judged."""
