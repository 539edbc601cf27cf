"""Default agents saved in format 1, converted to the current classes as they load."""
