"""What a formula's functions learn from the training rows, and apply to new ones."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Memory:
    """The part of a design that expressions keep. `Atoms` describes the fields."""

    numbered: dict[str, tuple[str, ...]] = field(default_factory=dict)
    constants: dict[str, tuple[float, ...]] = field(default_factory=dict)
    compared: dict[str, tuple[str, ...]] = field(default_factory=dict)
