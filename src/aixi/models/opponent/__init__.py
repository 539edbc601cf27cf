"""The opponent model of the repeated-game player."""
