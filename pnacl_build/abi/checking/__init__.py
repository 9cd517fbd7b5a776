"""The checker, which is a second reading and shares no parser with the readers."""
