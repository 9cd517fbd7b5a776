"""From lowered IR to the text of the stable form."""
