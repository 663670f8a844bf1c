"""A state machine over everything a person does to a conversation, with its own ledger of what has been computed."""

import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from beholder_engine import Library, LoadOptions, Options
from beholder_engine.context.reuse import shared_length
from tests.support.talk import picture, said, user

EXACT = LoadOptions(precision="fp32", threads=1)
PICTURES = [picture(0), picture(1), picture(2), picture(3, (30, 70))]
pictures = st.sampled_from(PICTURES)
words = st.sampled_from(["What?", "What is it?", "Say more. " * 9])
has_history = precondition(lambda self: self.messages)


class ReuseMachine(RuleBasedStateMachine):
    def __init__(self, models, name, cold):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.library, self.name, self.cold = Library(models, cache=Path(self.scratch.name)), name, cold
        self.model = self.library.load(name, EXACT)
        self.conversations, self.current = {"a": [], "b": [], "c": []}, "a"
        self.computed, self.encoded, self.seeds = [[]], set(), iter(range(10**6))

    def teardown(self):
        self.scratch.cleanup()

    @property
    def messages(self):
        return self.conversations[self.current]

    def least_reuse(self, prompt, known):
        """A decoder that carries state may go back to the last end of a turn, or of a picture, within what is known."""
        if not self.cold._shared.machinery.carries:
            return known
        tiles, ends = self.cold._shared.prompter.features.tiles, []
        for shown in (each for message in self.messages for each in message.media):
            start = ends[-1] if ends else 0
            for tile in tiles(shown, "auto"):
                start = prompt.index(tile.key, start) + tile.rows
            ends.append(start)
        turns = [at for at in range(known) if self.cold.is_stop_token(prompt[at])]
        return max([0, *turns, *(at for at in ends if at <= known)])

    def answer(self, cancel_after=None):
        context, cancel = self.model.context(self.current), threading.Event()
        cold = self.cold.context()
        cold._transcript._spellings = context._transcript._spellings
        cold.load(self.messages)
        prompt, tiles = list(cold._tape.keys), list({t.digest: None for t in cold._tape._tiles.values()})
        options = Options(max_tokens=6, temperature=1, seed=next(self.seeds))
        for count, event in enumerate(context.ask(self.messages, options, cancel=cancel)):
            answer = event
            if count == cancel_after:
                cancel.set()

        known = max(shared_length(each, prompt) for each in self.computed)
        known = min(known, len(prompt) - 1)
        assert self.least_reuse(prompt, known) <= answer.reused_tokens <= known, "the work is not the least possible"
        new_tiles = [digest for digest in tiles if digest not in self.encoded]
        assert answer.tiles_encoded == len(new_tiles) or cancel.is_set(), "the work is not the least possible"
        self.encoded |= set(new_tiles[: answer.tiles_encoded])
        self.computed.append(context._tape.keys[: context._tape.state.length])

        if answer.completion_tokens:  # on a branch, so that looking computes nothing for the real context
            for token in context._tape.keys[len(prompt) :]:
                cold.accept(token)
            warm = type(context)(context._transcript.copy())
            np.testing.assert_allclose(warm.logits(), cold.logits(), atol=2e-4, err_msg="warm differs from cold")
        self.messages.append(said(answer))

    @rule(shown=st.lists(pictures, max_size=3), text=words)
    def ask(self, shown, text):
        shown = shown if self.cold.capabilities.pictures else []
        self.messages.append(user(*shown, text))
        self.answer()

    @rule(shown=pictures, text=words, after=st.integers(0, 8))
    def cancel(self, shown, text, after):
        self.messages.append(user(*[shown] * self.cold.capabilities.pictures, text))
        self.answer(cancel_after=after)

    def reopen(self, turn):
        del self.messages[2 * (turn % (len(self.messages) // 2)) + 1 :]
        return self.messages.pop()

    @has_history
    @rule(turn=st.integers(0, 9), text=words)
    def edit(self, turn, text):
        self.ask(self.reopen(turn).media, text)

    @has_history
    @rule()
    def regenerate(self):
        self.messages.pop()
        self.answer()

    @has_history
    @rule(turn=st.integers(0, 9), place=st.integers(0, 2), other=pictures)
    def swap_a_picture(self, turn, place, other):
        message = self.reopen(turn)
        shown = message.media or [other]
        shown[place % len(shown)] = other
        self.ask(shown, message.text)

    @rule(name=st.sampled_from("abc"))
    def switch_conversation(self, name):
        self.current = name

    @rule(name=st.sampled_from("abc"))
    def evict(self, name):
        self.model.forget(name)

    @rule()
    def restart(self):
        self.model = self.library.load(self.name, EXACT)


def run_reuse_machine(folder, scratch, machine=ReuseMachine, examples=30, **how):
    library = Library(scratch / "models", cache=scratch / "cold")
    name = library.install(folder, EXACT).id
    cold = library.load(name, replace(EXACT, cache_bytes=0))
    run_state_machine_as_test(
        lambda: machine(scratch / "models", name, cold),
        settings=settings(max_examples=examples, stateful_step_count=16, report_multiple_bugs=False, **how),
    )
