"""Solved play for games too large to traverse: networks that come with a certificate."""
