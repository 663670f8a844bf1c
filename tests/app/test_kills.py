from beholder_engine import Library
from tests.support import kills


def test_a_kill_while_saving_or_deleting_loses_nothing_and_leaves_nothing():
    for seed in range(5):
        kills.check_conversations_after_a_kill(seed)


def test_a_kill_while_installing_is_mended_by_installing_again(hub):
    library = Library(endpoint=hub.endpoint)
    library.install(kills.MODEL)
    kills.check_model_after_a_kill(1, hub.endpoint, kills.fingerprint_of(library))
