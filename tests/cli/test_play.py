import io
import re

import pytest

FIRST_MOVES = b"1\n" * 300


def test_a_lost_game_is_reviewed(run):
    status, out, _ = run("play", "chopsticks", "--against", "solved", "--seed", "0", typed=FIRST_MOVES)
    assert status == 0
    assert "You lose." in out
    assert "Review: 1 mistake" in out
    assert "which loses in" in out


def test_the_game_is_taken_from_the_run_that_is_played_against(run, zombies_run):
    options = ["--against", zombies_run, "--seed", "0"]
    out = run("play", *options, typed=FIRST_MOVES).out
    assert out.startswith("chopsticks (zombies=True, max_moves=30): you are player_0")
    assert out == run("play", "chopsticks", "--zombies", "--max-moves", "30", *options, typed=FIRST_MOVES).out
    assert "This agent plays" in run("play", "chopsticks", *options).err


class HintFollower(io.BytesIO):
    """Asks for a hint, and then types the first move that it names."""

    def __init__(self, capsys):
        super().__init__()
        self.capsys, self.seen = capsys, ""

    def readline(self):
        self.seen += (fresh := self.capsys.readouterr().out)
        if "would " not in fresh:
            return b"?\n"
        return fresh.split("would ")[1].split(",")[0].split(" or ")[0].encode()


def test_following_the_hints_beats_solved_play_from_a_won_seat(run, capsys):
    keys = HintFollower(capsys)
    out = run("play", "chopsticks", "--nubs", "--seat", "1", "--against", "solved", typed=keys).out
    assert "You win!" in out
    assert "Review: no mistakes in 7 moves." in out


def test_a_wrong_key_asks_again_and_changes_nothing(run):
    wrong = [b"", b"0", b"2", b"-1", b"x", b"\xff\xfe", "²".encode(), b"9" * 5000, b"tap 4 on 4"]
    out = run("play", "chopsticks", typed=b"\n".join(wrong) + b"\n").out
    assert out.count("Type 1, ? for a hint") == len(wrong)
    assert "You:" not in out


class Interrupted(io.BytesIO):
    def readline(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize("typed", [b"", b"1\n", b"q\n", b" QUIT \r\n", Interrupted()])
def test_leaving_is_clean(run, typed):
    status, out, _ = run("play", "chopsticks", typed=typed)
    assert (status, out.splitlines()[-1]) == (0, "Goodbye.")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--max-moves 3", "move limit"),
        ("--players 3 --seat 2", "maximin agent would"),
        ("--players 8 --fingers 6 --nubs", "no solution. The lookahead heuristic would"),
    ],
)
def test_any_table_of_chopsticks_is_played_to_its_end(run, flags, words):
    out = run("play", "chopsticks", "--seed", "0", *flags.split(), typed=b"?\n" + FIRST_MOVES).out
    assert words in out
    assert "Goodbye" not in out


def test_hit_me_shows_no_hidden_card_before_a_round_ends(run):
    out = run(
        "play", "hit_me", "--players", "4", "--mode", "match", "--seed", "0", typed=b"?\n" + b"ho\n" * 4
    ).out
    during, _ = out.rsplit("You: hold", 1)
    assert during.count("player_1: [") == during.count("player_1: [?]") == 4
    assert out.count("The round is over") == 4
    assert "no solution. The lookahead heuristic would" in out
    assert "no telling which moves were mistakes" in out


@pytest.mark.slow
def test_hit_me_is_hinted_and_reviewed_by_solved_play(run):
    flags = ["--players", "1", "--max-hits", "1", "--mode", "match", "--rounds", "12", "--seed", "0"]
    out = run("play", "hit_me", *flags, typed=b"?\nhold\n" * 12).out
    advised = out.count("Solved play would hit.")
    assert 1 < advised < 12
    assert f"Review: {advised} mistakes in 12 moves." in out
    assert "Your score is -" in out


def test_hit_me_tells_each_card_and_winner_and_asks_what_h_means(run):
    out = run(
        "play", "hit_me", "--against", "rule_of_thumb", "--max-hits", "1", "--seed", "1", typed=b"h\nhit\n"
    ).out
    assert "hit or hold?" in out
    (card,) = re.findall(r"You: hit, and gets ([+-]\d+)", out)
    (winner,) = re.findall(r"The round is over, and (player_\d) wins it:", out)
    assert re.search(rf"player_0: \S+ \S+ {re.escape(card)} =", out)
    assert ("You win!" in out) == (winner == "player_0")
