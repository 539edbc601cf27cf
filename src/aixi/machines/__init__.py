"""Universal machines, program enumeration and the proof checker."""
