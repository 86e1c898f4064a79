"""What the networks read of a node, and what its showdowns pay.

- `features` is the way in. It writes the rows of `heads_up` for two players, or of `full_table` for more,
  and both are made of `hands`.
- `stakes` says what each result of a round is worth, and the two `_payoffs` files sum that over the hidden
  cards.
- `value_net` turns a value network's outputs into values.

The shipped networks were trained on exactly these features, so a change to one needs new networks.
"""
