"""How large a model's XML may be. Far beyond these, MuJoCo runs out of stack or of memory."""

BYTES = 256 * 2**20  # Of all its XML files together, and of a template's output.
ELEMENTS = 1_000_000  # With each copy that <replicate> makes.
ELEMENT_DEPTH = 500  # MuJoCo's own limit within one file, applied across files too.
FILES = 2_000
FILE_DEPTH = 50


def check_size(size: int, what: object) -> None:
    """Raises `ValueError` if `what` has brought the text to over `BYTES`."""
    if size > BYTES:
        raise ValueError(
            f"{what} takes the model's XML over the limit of {BYTES // 2**20} MiB: "
            "keep meshes and height fields in files of their own"
        )
