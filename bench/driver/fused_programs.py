"""Short programs around indexing, arg-reductions and `roll`, in a few sizes each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    group: str  # which program it is
    dtype: str
    sizes: tuple[int, ...]  # array_programs/fused/problems.py says what they are

    @property
    def name(self) -> str:
        return f"{self.group}-{self.dtype}-{'x'.join(map(str, self.sizes))}"

    @property
    def spelling(self) -> str:
        return self.name


PROGRAMS = (
    Program("kmeans", "f32", (200_000, 3, 16)),
    Program("kmeans", "f32", (50_000, 32, 64)),
    Program("kmeans", "f32", (20_000, 128, 256)),
    Program("bag", "f32", (10_000, 16, 4096, 8)),
    Program("bag", "f32", (100_000, 64, 2048, 32)),
    Program("bag", "f32", (30_000, 256, 256, 100)),
    Program("entropy", "f32", (65_536, 10)),
    Program("entropy", "f32", (1024, 1000)),
    Program("entropy", "f32", (128, 50_257)),
    Program("stencil", "f32", (512, 512)),
    Program("stencil", "f64", (1500, 1500)),
    Program("stencil", "f32", (128, 128, 128)),
    Program("stencil", "f64", (50, 60, 70)),
    Program("lookup", "u8", (1080, 1920)),
    Program("lookup", "u16", (2048, 2048)),
    Program("lookup", "f32", (512, 512)),
)
GROUPS = tuple(dict.fromkeys(program.group for program in PROGRAMS))
