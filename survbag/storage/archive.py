"""The file that holds a saved model."""

import json
import os
import uuid
import zipfile
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import require
from survbag.storage.arguments import NotSaved
from survbag.storage.format_1 import Migration
from survbag.storage.state import Dumper, Loader

FORMAT = "survbag model"
VERSION = 2
DOCUMENT = "model.json"
MOST_BYTES = 16 * 2**30
MOST_JSON_BYTES = 256 * 2**20

# What reading a damaged zip file, or making objects of the wrong JSON, can raise.
_DAMAGE = (
    zipfile.BadZipFile,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _RefusalError(ValueError):
    """A file that is sound, but not one that we can open."""


class Saveable:
    """Gives an estimator its `save` method."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `survbag.load` opens, with or without R.

        The file holds JSON and arrays: no code, and no patient's covariates. An existing file
        is replaced only once the new one is complete.
        """
        check_is_fitted(self)
        target = Path(path).expanduser().resolve()
        if not target.parent.is_dir():
            raise FileNotFoundError(f"Cannot save {target}: its folder does not exist.")
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                write(self, file, target)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def _owner(cls, state: dict[str, Any]) -> type:
        """Name the class whose annotations and checks describe a fit with this `state`."""
        return cls

    def _check_arguments_present(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, NotSaved):
                raise ValueError(
                    f"The argument {name} (a {value.kind}) was not saved with this model, since it "
                    f"may hold code or data. To fit again, first call set_params({name}=...)."
                )


def write(model: Saveable, file: BinaryIO, name: Path | str) -> None:
    """Write a fitted model to an open file, which errors call by `name`."""
    dumper, release = Dumper(), import_module("survbag").__version__
    header = {"format": FORMAT, "version": VERSION, "survbag": release}
    design = dumper.write(vars(model)["design_"], "design")
    text = json.dumps(header | dumper.model(model) | {"design": design}, allow_nan=False)
    _check_size({DOCUMENT: len(text)} | {k: a.nbytes for k, a in dumper.arrays.items()}, name)
    with zipfile.ZipFile(file, "w") as archive:
        # ZipInfo has a fixed date, so that one model always gives one file.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), text)
        for key, array in dumper.arrays.items():
            with archive.open(zipfile.ZipInfo(key), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by its `save` method. No code in the file is ever run.

    Raises
    ------
    ValueError
        If the file is not a survbag model, is damaged, is too large or has a newer format.
    """
    path = Path(path).expanduser()
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except _RefusalError as refusal:
            raise ValueError(str(refusal)) from None
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is truncated or damaged ({error}). Copy it again, or save the model anew."
            ) from error


def _read(archive: zipfile.ZipFile, path: Path) -> BaseEstimator:
    members = archive.infolist()
    if DOCUMENT not in archive.namelist():
        raise _foreign(path)
    _check_size({member.filename: member.file_size for member in members}, path)
    # Nothing is compressed, so a model cannot take much more memory than its file.
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it has been compressed, which save never does")
    document = json.loads(archive.read(DOCUMENT))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _foreign(path)
    if document["version"] > VERSION:
        raise _RefusalError(
            f"{path} has format {document['version']}, and this survbag reads formats up to "
            f"{VERSION}. Upgrade survbag to open this newer file."
        )
    if sum(member.file_size for member in members) > path.stat().st_size:
        raise ValueError("its parts are larger than the whole")
    if document["version"] == 1:
        migration = Migration(archive.read)
        document, array = migration.document(document), migration.arrays.__getitem__
    else:
        array = partial(_array, archive)
    return Loader(document["design"], array).model(document, Saveable)


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # Only a member that is read to its end has its checksum tested.
        require(not member.read(1), "the length of an array")
    return array


def _check_size(sizes: dict[str, int], path: Path | str) -> None:
    if sizes[DOCUMENT] > MOST_JSON_BYTES or sum(sizes.values()) > MOST_BYTES:
        raise _RefusalError(
            f"{path} is over the limit for a saved model: {MOST_BYTES // 2**30} GB, of which "
            f"{MOST_JSON_BYTES // 2**20} MB of JSON."
        )


def _foreign(path: Path) -> _RefusalError:
    return _RefusalError(
        f"{path} is not a survbag model. load opens only the files that a model's save writes."
    )
