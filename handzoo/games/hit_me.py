"""The parts of Hit Me."""

from handzoo.envs.base.catalog import Entry

V0 = Entry(
    id="hit_me_v0",
    game="handzoo.envs.hit_me.game:HitMe",
    set_up="handzoo.envs.hit_me.set_up:StackedDecks",
    drawing="handzoo.envs.hit_me.drawing:draw",
    text="handzoo.envs.hit_me.text",
    jax="handzoo.envs.hit_me.jax_rules:JaxHitMe",
    openspiel="handzoo.envs.hit_me.spiel:HitMeState",
    agents={
        "lookahead": "handzoo.agents.hit_me.heuristics:Lookahead",
        "rule_of_thumb": "handzoo.agents.hit_me.heuristics:Threshold",
    },
    best_heuristic="handzoo.evaluation.hit_me.sampled:best_heuristic",
    solvers=(
        "handzoo.solvers.hit_me.exact.solve:ONE_PLAYER",
        "handzoo.solvers.hit_me.exact.solve:CFR",
        "handzoo.solvers.hit_me.reference.solution:ROUND",
        "handzoo.solvers.hit_me.reference.solution:MATCH",
        "handzoo.solvers.hit_me.reference.solution:WINNER_DEALS",
        "handzoo.solvers.hit_me.reference.solution:RUNNING_TOTAL",
        "handzoo.solvers.hit_me.reference.solution:SIGNED_TOTAL",
        "handzoo.solvers.hit_me.reference.solution:THREE_PLAYERS",
        "handzoo.solvers.hit_me.reference.solution:FOUR_PLAYERS",
        "handzoo.solvers.hit_me.reference.solution:THREE_PLAYERS_MATCH",
        "handzoo.solvers.hit_me.reference.solution:EARLIER_ROUND",
        "handzoo.solvers.hit_me.reference.solution:EARLIER_MATCH",
        "handzoo.solvers.hit_me.reference.solution:EARLIER_WINNER_DEALS",
        "handzoo.solvers.hit_me.reference.large_table:EXTRAPOLATED",
    ),
    built="handzoo.solvers.hit_me.reference.solution:built",
    scorers=(
        "handzoo.evaluation.hit_me.exact:EXACT",
        "handzoo.evaluation.hit_me.sampled:ONE_PLAYER",
        "handzoo.evaluation.hit_me.bounded:BOUNDED",
        "handzoo.evaluation.hit_me.bounded:BOUNDED_BY_SEAT",
        "handzoo.evaluation.hit_me.bounded:PAST_BOUNDS",
        "handzoo.evaluation.hit_me.sampled:EXPLOITED",
    ),
    estimator="handzoo.evaluation.hit_me.aivat:estimator",
    hidden_information="handzoo.solvers.hit_me.beliefs",
    advisor="handzoo.cli.advisors.hit_me:HitMeAdvisor",
    count_observations="handzoo.solvers.hit_me.counting:observations",
    chart="handzoo.evaluation.hit_me_chart:chart_solution",
)
