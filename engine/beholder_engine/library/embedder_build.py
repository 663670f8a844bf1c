"""Builds and loads an embedding model. It always runs on ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from beholder_engine.backends.onnx.towers import OnnxTower, write_tower
from beholder_engine.cores import physical_cores
from beholder_engine.embedding.embedder import Embedder
from beholder_engine.embedding.tokenizer import DiskTokenizer, write_vocabulary
from beholder_engine.families import describe_embedder
from beholder_engine.library.builds import Build
from beholder_engine.nn.checkpoint import Checkpoint
from beholder_engine.nn.dual_encoder import EmbeddingTower

_PICTURES = "pictures.onnx"
_TEXT = "text.onnx"
_VOCABULARY = "vocabulary.sqlite"


class EmbedderBuild(Build):
    """A dual encoder's two graphs and its vocabulary, for one precision."""

    def unsupported_reason(self) -> str:
        return ""

    def embedder(self, threads: int) -> Embedder:
        """With 0 `threads`, it uses every physical core."""
        network = describe_embedder(self._checkpoint())
        threads = threads or physical_cores()

        def opener(tower: EmbeddingTower[Any], name: str, threads: int) -> Callable[[], OnnxTower]:
            def open_tower() -> OnnxTower:
                with self._discarded_if_damaged():
                    return OnnxTower(tower, self.folder / name, threads)

            return open_tower

        with self._discarded_if_damaged():
            tokenizer = DiskTokenizer(self.folder / _VOCABULARY, network.capabilities.context_length)
        return Embedder(
            self.info.id,
            network,
            tokenizer=tokenizer,
            open_pictures=opener(network.pictures, _PICTURES, threads),
            # A core for each text. One text is too little to share out, and would stall whenever any core is busy.
            open_text=opener(network.text, _TEXT, 1),
            texts_at_once=threads,
        )

    def _read_as_when_running(self, checkpoint: Checkpoint) -> None:
        network = describe_embedder(checkpoint)
        network.calibration()
        network.text.prepare([0])

    def _write(self, checkpoint: Checkpoint, folder: Path) -> None:
        network = describe_embedder(checkpoint)
        network.calibration()
        write_tower(network.pictures, self._recipe, folder / _PICTURES)
        write_vocabulary(checkpoint, folder / _VOCABULARY)
        write_tower(network.text, self._recipe, folder / _TEXT)
