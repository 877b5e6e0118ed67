"""The pretrained models that are saved to files, the sizes that are timed, and where the files are."""

from dataclasses import dataclass
from pathlib import Path

from .installation import SAVED_MODELS


@dataclass(frozen=True)
class Model:
    name: str
    checkpoint: str
    loader: str  # a class of transformers
    family: str | None  # as ONNX Runtime's transformer optimizer calls it
    sizes: tuple[tuple[int, ...], ...]  # a batch, and for text a length

    @property
    def saved(self) -> Path:
        return SAVED_MODELS / self.name / "model.safetensors"

    @property
    def onnx_folder(self) -> Path:
        """It has a file for each way to optimize the model, and exists only once they are all there."""
        return SAVED_MODELS / self.name / "onnx"

    @property
    def cases(self) -> list["Case"]:
        return [Case(self, sizes) for sizes in self.sizes]


@dataclass(frozen=True)
class Case:
    model: Model
    sizes: tuple[int, ...]

    @property
    def group(self) -> str:
        return self.model.name

    @property
    def spelling(self) -> str:
        return "x".join(map(str, self.sizes))

    @property
    def name(self) -> str:
        return f"{self.group}-{self.spelling}"

    @property
    def sample(self) -> Path:
        """The inputs, and what eager mode makes of them."""
        return SAVED_MODELS / self.group / f"{self.spelling}.npz"


MODELS = {
    model.name: model
    for model in (
        Model(
            "MiniLM",
            "sentence-transformers/all-MiniLM-L6-v2",
            "AutoModel",
            "bert",
            ((1, 16), (1, 128), (8, 64), (32, 40)),
        ),
        Model(
            "BERT",
            "google-bert/bert-base-uncased",
            "AutoModel",
            "bert",
            ((1, 16), (1, 128), (8, 64), (1, 384)),
        ),
        Model(
            "GPT-2", "openai-community/gpt2", "AutoModelForCausalLM", "gpt2", ((1, 16), (1, 128), (4, 100))
        ),
        Model("ViT", "google/vit-base-patch16-224", "AutoModelForImageClassification", "vit", ((1,), (4,))),
        Model("ResNet-50", "microsoft/resnet-50", "AutoModelForImageClassification", None, ((1,), (8,))),
    )
}
CASES = {case.name: case for model in MODELS.values() for case in model.cases}
