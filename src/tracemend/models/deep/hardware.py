"""Where the encoders run, in what precision, and whether they fit."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
import torch

from tracemend.core.errors import InputError
from tracemend.core.options import Device

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_REMEDY = "choose a smaller --encoder, more --frozen-layers or fewer --max-tokens"


@dataclass(frozen=True)
class Hardware:
    device: str
    has_bf16: bool  # natively: where it is emulated it is several times slower than float32

    @classmethod
    def find(cls, wanted: Device | None) -> Self:
        if wanted != "cpu" and torch.cuda.is_available():
            return cls("cuda", torch.cuda.is_bf16_supported(including_emulation=False))
        if wanted == "cuda":
            raise InputError(
                "--device cuda: PyTorch finds no GPU; install its CUDA build, or use --device cpu"
            )
        return cls("cpu", torch.cpu._is_avx512_bf16_supported())

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, self.has_bf16)

    def require_memory(self, needed: int) -> None:
        """Refuse now what the system would later end without a word."""
        if needed > (free := self._free_memory()):
            raise InputError(
                f"training needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
                f"are free on the {self.name}; {_REMEDY}"
            )

    @property
    def name(self) -> str:
        return "GPU" if self.device == "cuda" else "CPU"

    def _free_memory(self) -> int:
        if self.device == "cuda":
            kept = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            return torch.cuda.mem_get_info()[0] + kept
        free = int(psutil.virtual_memory().available)
        with suppress(OSError, ValueError):  # there is no container, or its limit is `max`
            free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
        return free


@contextmanager
def memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only the GPU's allocator has an error of its own.
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_memory or "allocate memory" in str(error) or "not enough memory" in str(error)):
            raise
        raise InputError(f"the model ran out of memory; {_REMEDY}") from None
