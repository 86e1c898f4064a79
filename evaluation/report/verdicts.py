"""A report's verdicts: those of `handzoo.compare`, on each pair of groups that it would take."""

import itertools
from collections.abc import Sequence

from handzoo.core.errors import HandzooError
from handzoo.evaluation.comparing import Comparison, between, require_comparable
from handzoo.evaluation.report.groups import Group

HEADER = ("first", "second", "closer to optimal", "p", "probability of improvement", "would help")
NOTE = (
    "Only groups of equal budget are compared. Each verdict is a Mann-Whitney U test at 5%, "
    "not corrected for the number of pairs."
)
MOST_GROUPS = 20  # Of a user's own in one game, which makes 190 pairs.


def comparisons_of(groups: Sequence[Group], left_out: list[str]) -> list[Comparison]:
    """Compare each of the user's groups with every other group of its budget.

    Args:
        groups: Those of one game, with the published ones last.
        left_out: Gains a sentence for each group that cannot be compared.

    Returns:
        A comparison for each pair.
    """
    comparable = []
    for group in groups:
        try:
            require_comparable(group)
            comparable.append(group)
        except HandzooError as error:
            left_out.append(f"From the verdicts: {error}")

    pairs = [
        (first, second)
        for first, second in itertools.combinations(comparable, 2)
        if not first.is_published and first.allowance == second.allowance
    ]
    if sum(not group.is_published for group in comparable) > MOST_GROUPS:
        pairs = [(first, second) for first, second in pairs if second.is_published]
        left_out.append(
            f"The verdicts between your own groups on {groups[0].game}, since there are more than "
            f"{MOST_GROUPS}. `handzoo compare` takes any two."
        )
    return [between(first, second) for first, second in pairs]


def cells(comparison: Comparison) -> list[str]:
    """A comparison as text, in the columns of `HEADER`."""
    labels = {"first": comparison.first.label, "second": comparison.second.label}
    return [
        *(
            side.label + " [self-reported]" * side.self_reported
            for side in (comparison.first, comparison.second)
        ),
        labels.get(comparison.verdict, "undecided"),
        f"{comparison.p_value:.3g}",
        comparison.describe_improvement(),
        ", ".join(f"more {remedy}" for remedy in comparison.would_help),
    ]
