"""The catalogue's entries: the one place outside a game's own folders that names it."""

from handzoo.envs.base.catalog import Entry

CHOPSTICKS_V0 = Entry(
    id="chopsticks_v0",
    game="handzoo.envs.chopsticks.game:Chopsticks",
    batch="handzoo.envs.chopsticks.batch:fastest_batch",
    set_up="handzoo.envs.chopsticks.set_up:Position",
    drawing="handzoo.envs.chopsticks.drawing:draw",
    openspiel="handzoo.envs.chopsticks.spiel:ChopsticksState",
    agents={"lookahead": "handzoo.agents.chopsticks:Lookahead"},
    solvers=("handzoo.solvers.chopsticks.solve:TWO_PLAYERS", "handzoo.solvers.chopsticks.solve:MAXIMIN"),
    scorers=("handzoo.evaluation.chopsticks.exact:EXACT", "handzoo.evaluation.chopsticks.exact:TOO_LARGE"),
    advisor="handzoo.cli.advisors.chopsticks:advisor_for",
    count_observations="handzoo.solvers.chopsticks.size:position_count",
    position="handzoo.solvers.chopsticks.solve:solve_position",
)

HIT_ME_V0 = Entry(
    id="hit_me_v0",
    game="handzoo.envs.hit_me.game:HitMe",
    set_up="handzoo.envs.hit_me.set_up:StackedDecks",
    drawing="handzoo.envs.hit_me.drawing:draw",
    openspiel="handzoo.envs.hit_me.spiel:HitMeState",
    agents={
        "lookahead": "handzoo.agents.hit_me.heuristics:Lookahead",
        "rule_of_thumb": "handzoo.agents.hit_me.heuristics:Threshold",
    },
    best_heuristic="handzoo.evaluation.hit_me.sampled:best_heuristic",
    solvers=(
        "handzoo.solvers.hit_me.exact.solve:ONE_PLAYER",
        "handzoo.solvers.hit_me.exact.solve:CFR",
        "handzoo.solvers.hit_me.bounded.reference:REFERENCE_1",
    ),
    scorers=(
        "handzoo.evaluation.hit_me.exact:EXACT",
        "handzoo.evaluation.hit_me.sampled:ONE_PLAYER",
        "handzoo.evaluation.hit_me.bounded:BOUNDED",
        "handzoo.evaluation.hit_me.sampled:EXPLOITED",
    ),
    advisor="handzoo.cli.advisors.hit_me:HitMeAdvisor",
    count_observations="handzoo.solvers.hit_me.counting:observations",
    chart="handzoo.evaluation.hit_me_chart:chart_solution",
)
