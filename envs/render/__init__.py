"""Text, pictures and the window."""
