"""Entry points for a library that is too heavy to import when a game is registered."""

# What `textarena.make` calls, by game id. Importing `handzoo.envs.textarena` registers these.
TEXTARENA_ENTRY_POINTS: dict[str, str] = {}
