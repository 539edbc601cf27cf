"""Strategic games: a player that models its opponent, and matches against a person."""
