"""The catalogue's entries."""

from handzoo.games import chopsticks, hit_me

ENTRIES = (chopsticks.V0, hit_me.V0)
