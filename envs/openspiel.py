"""The games as OpenSpiel's. Importing this registers each as `handzoo_NAME`, with any version but 0."""

from typing import Any, ClassVar, Self

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.spiel import Observer, Outline, SpielState, pyspiel  # type: ignore[attr-defined]
from handzoo.envs.base.agent import Agent, Mixture, PolicyAgent, as_agent, as_mixture, has_actor, seat_agents
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import TOLERANCE, Masks, Observations, Policy, Probabilities, ask
from handzoo.envs.base.tally import uncounted

# isort: split
from open_spiel.python import policy as spiel_policy  # After adapters.spiel, which names a missing extra.

__all__ = ["from_openspiel", "load_game", "to_openspiel"]

WORKED_OUT = 0  # OpenSpiel has no None: this leaves a flag such as `decks` to follow from the others.
PROBE_DECISIONS = 100
PROBE_DEPTH = 60


def _short_name(game_id: str) -> str:
    return f"handzoo_{game_id.removesuffix('_v0')}"


def _game_type(kind: type[Game], outline: Outline, players: int) -> Any:
    names = pyspiel.GameType
    flags = kind.declared_flags()
    fewest, most = flags["players"].limits or (players, players)
    has_chance = outline.chance_outcomes > 0
    information = names.Information
    return pyspiel.GameType(
        short_name=_short_name(kind.id),
        long_name=f"handzoo {kind.id}",
        dynamics=names.Dynamics.SEQUENTIAL,
        chance_mode=names.ChanceMode.EXPLICIT_STOCHASTIC if has_chance else names.ChanceMode.DETERMINISTIC,
        information=information.IMPERFECT_INFORMATION if has_chance else information.PERFECT_INFORMATION,
        utility=names.Utility.ZERO_SUM if players > 1 else names.Utility.GENERAL_SUM,
        reward_model=names.RewardModel.REWARDS if outline.pays_on_the_way else names.RewardModel.TERMINAL,
        max_num_players=most,
        min_num_players=fewest,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={
            name: WORKED_OUT if flag.default is None else flag.default for name, flag in flags.items()
        },
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """`game` is the handzoo `Game` behind it."""

    kind: ClassVar[type[Game]]
    state_class: ClassVar[type[SpielState]]

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        parameters = parameters or {}
        flags = self.kind.declared_flags()
        left_out = {
            name for name in flags if flags[name].default is None and parameters.get(name) == WORKED_OUT
        }
        game = self.kind.from_flags({name: parameters[name] for name in parameters.keys() - left_out})
        outline = self.outline = self.state_class.outline(game)
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=outline.chance_outcomes,
            num_players=game.players,
            min_utility=outline.lowest_return,
            max_utility=outline.highest_return,
            utility_sum=0.0 if game.players > 1 else None,
            max_game_length=outline.longest,
        )
        super().__init__(_game_type(self.kind, outline, game.players), info, parameters)
        self.game = game

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.game,)

    def new_initial_state(self) -> SpielState:
        return self.state_class(self)

    def make_py_observer(self, kind: Any = None, params: dict[str, Any] | None = None) -> Observer | None:
        """The only observation is all that one seat sees. OpenSpiel takes None to mean no such observer."""
        if params:
            raise HandzooError(f"The observation takes no parameters, not {params}.")
        is_one_seat = kind is None or (
            kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        return Observer(self.game, kind) if is_one_seat else None

    def max_chance_nodes_in_history(self) -> int:
        return self.outline.chance_nodes


def _register(kind: type[Game], state_class: type[SpielState]) -> None:
    game_class = type(f"{kind.__name__}Game", (SpielGame,), {"kind": kind, "state_class": state_class})
    default = kind.from_flags({})
    pyspiel.register_game(_game_type(kind, state_class.outline(default), default.players), game_class)


for _entry in CATALOG.values():
    if _entry.openspiel:
        _register(part(_entry.game), part(_entry.openspiel))


def load_game(game: str | Game, /, **flags: Any) -> Any:
    """One of our games as an OpenSpiel game.

    Args:
        game: A game's name, or a `Game`.
        **flags: The game's flags.

    Returns:
        A `pyspiel.Game`, whose `.game` is ours.

    Example:
        >>> load_game("chopsticks", players=3).num_players()
        3
    """
    resolved = make_game(game, **flags)
    return pyspiel.load_game(_short_name(resolved.id), resolved.flags)


def to_openspiel(policy: Agent | Policy, spiel_game: Any) -> Any:
    """One of our agents as an OpenSpiel policy for every seat.

    Args:
        policy: A policy, a mixture or a by-seat agent. A mixture is weighted by reach, and refused over
            several rounds. An actor is refused.
        spiel_game: A game from `load_game`.

    Returns:
        A policy with `action_probabilities(state)`.

    Example:
        >>> spiel_game = load_game("chopsticks")
        >>> policy = to_openspiel(handzoo.agents.load("random", "chopsticks"), spiel_game)
        >>> policy.action_probabilities(spiel_game.new_initial_state())
        {0: 1.0}
    """
    agent = as_agent(policy)
    if has_actor(agent):
        raise HandzooError("An actor gives only actions, and an OpenSpiel policy gives probabilities.")
    seats = [as_mixture(each) for each in seat_agents(agent, spiel_game.num_players())]
    if any(len(seat.policies) > 1 for seat in seats) and not spiel_game.outline.has_perfect_recall:
        raise HandzooError(
            "A mixture's play depends on its earlier rounds, which an information state does not hold."
        )
    return _ExportedPolicy(spiel_game, seats)


def from_openspiel(policy: Any, spiel_game: Any) -> PolicyAgent:
    """An OpenSpiel policy as one of ours.

    Args:
        policy: Anything with `action_probabilities(state)`. Each state is rebuilt from one observation, so
            a policy that reads more than the observation holds is refused.
        spiel_game: The game from `load_game` that it plays.

    Returns:
        A policy, from observations and masks to probabilities.

    Example:
        >>> from open_spiel.python.policy import UniformRandomPolicy
        >>> spiel_game = load_game("hit_me")
        >>> policy = from_openspiel(UniformRandomPolicy(spiel_game), spiel_game)
        >>> game = spiel_game.game
        >>> policy(*game.encode(game.new_states(1))).tolist()
        [[0.5, 0.5]]
    """
    if not isinstance(spiel_game, SpielGame):
        raise HandzooError(f"from_openspiel takes a game from load_game, not {spiel_game}.")
    if not hasattr(policy, "action_probabilities"):
        raise HandzooError(
            f"from_openspiel takes a policy with action_probabilities, not a {type(policy).__name__}. "
            "Play a bot through agents.from_actor."
        )
    return OpenSpielPolicy(policy, spiel_game).for_game(spiel_game.game)


class _ExportedPolicy(spiel_policy.Policy):  # type: ignore[misc]
    """Each seat's mixture as the behavioural policy that plays alike (Kuhn, 1953)."""

    def __init__(self, spiel_game: Any, seats: list[Mixture]) -> None:
        super().__init__(spiel_game, list(range(spiel_game.num_players())))
        self._seats = seats

    def action_probabilities(self, state: SpielState, player_id: int | None = None) -> dict[int, float]:
        chances = np.average(self._answers(state), axis=0, weights=self._beliefs(state))
        return {action: float(chances[action]) for action in state.legal_actions()}

    def _answers(self, state: SpielState) -> Probabilities:
        """A row of probabilities for each part of the mover's mixture."""
        mover = state.current_player()
        return np.concatenate([ask(each, *state.encode(mover)) for each in self._seats[mover].policies])

    def _beliefs(self, state: SpielState) -> Probabilities:
        """Each part's weight, times the chance that it made the mover's earlier moves."""
        beliefs = weights = np.array(self._seats[state.current_player()].weights)
        if len(weights) > 1:
            earlier = self.game.new_initial_state()
            for action in state.history():
                if earlier.current_player() == state.current_player():
                    beliefs = beliefs * self._answers(earlier)[:, action]
                with uncounted():
                    earlier.apply_action(action)
        return beliefs if beliefs.any() else weights


class OpenSpielPolicy(PolicyAgent):
    """What `from_openspiel` returns."""

    assumptions = (
        "The OpenSpiel policy is taken to depend on the observation alone, as it did in a sample of play.",
    )

    game: Game

    def __init__(self, policy: Any, spiel_game: Any) -> None:
        self.policy = policy
        self.spiel_game = spiel_game
        self.game = spiel_game.game

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        distinct, which = np.unique(observations, axis=0, return_inverse=True)
        decoded = np.asarray(self.game.decode(distinct))
        state_class = self.spiel_game.state_class
        answers = np.empty((len(distinct), self.game.num_actions))
        with uncounted():  # The policy may look ahead.
            for row in range(len(distinct)):
                seated = state_class.seated(self.game, decoded[[row]])
                answers[row] = self._chances(state_class(self.spiel_game, seated))
        return answers[which]

    @uncounted()
    def for_game(self, game: Game) -> Self:
        """Refuse a policy that answers a real state otherwise than the one rebuilt from its observation."""
        rng = np.random.default_rng(0)
        state = self.spiel_game.new_initial_state()
        for _ in range(PROBE_DECISIONS):
            if state.is_terminal() or state.move_number() > PROBE_DEPTH:
                state = self.spiel_game.new_initial_state()
            while state.is_chance_node():
                state.apply_action(rng.choice(state.legal_actions()))
            if state.is_terminal():
                continue
            rebuilt = self(*state.encode(state.current_player()))[0]
            if np.abs(self._chances(state.clone()) - rebuilt).max() > TOLERANCE:
                raise _needs_more("gave two answers for one observation")
            state.apply_action(rng.choice(state.legal_actions()))
        return self

    def _chances(self, state: SpielState) -> Probabilities:
        try:
            given = self.policy.action_probabilities(state)
        except (LookupError, pyspiel.SpielError) as error:
            raise _needs_more(f"failed on a state ({type(error).__name__}: {error})") from None
        chances = np.zeros(self.game.num_actions)
        chances[list(given)] = list(given.values())
        return chances


def _needs_more(symptom: str) -> HandzooError:
    return HandzooError(
        f"The OpenSpiel policy {symptom}. It must be a function of the observation, so it cannot sample, "
        "search, or read a history, a hidden card or a seat that the observation does not show."
    )
