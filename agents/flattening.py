"""Compound agents in the one shape that scorers take: by seat outermost, then one mixture, then the rest."""

from collections.abc import Iterable, Sequence

from handzoo.envs.base.policy import BySeat, Mixture, Policy, as_mixture, seat_agents


def mixed(parts: Sequence[Policy], shares: Sequence[float]) -> Policy:
    """Seats draw apart from each other, so a mixture of by-seat agents is a mixture in each seat."""
    if seats := max((len(part.agents) for part in parts if isinstance(part, BySeat)), default=0):
        choices = zip(*(seat_agents(part, seats) for part in parts), strict=True)
        return BySeat(tuple(mixed(each, shares) for each in choices))
    drawn = [
        (policy, share * weight)
        for part, share in zip(map(as_mixture, parts), shares, strict=True)
        for policy, weight in zip(part.policies, part.weights, strict=True)
        if share > 0
    ]
    if len(drawn) == 1:
        return drawn[0][0]
    return Mixture(tuple(policy for policy, _ in drawn), tuple(weight for _, weight in drawn))


def seated(agents: Iterable[Policy]) -> Policy:
    parts = list(agents)
    return BySeat(tuple(seat_agents(part, len(parts))[seat] for seat, part in enumerate(parts)))
