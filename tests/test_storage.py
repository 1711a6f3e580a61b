import copy
import json
import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import survbag as sb
from survbag.storage.archive import VERSION
from survbag.storage.arguments import read_object, write_arguments
from survbag.storage.state import Dumper, Loader
from survbag.survival.curves import Curve
from tests.fixtures.make_models import FOLDER, MODELS, make_data, predictions, report

ROOT = Path(__file__).parents[1]
STORED = sorted(FOLDER.parent.glob("format_*/*.survbag"))
N_EDITS = 40
FORMULA = "Surv(time, status) ~ age + stage"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.survbag"
    sb.Cox().fit(FORMULA, make_data()).save(path)
    return path


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Put the file's JSON text through `change`."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = change(members["model.json"].decode())
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def round_trip(value, hint):
    dumper, design = Dumper(), sb.Cox().fit(FORMULA, make_data()).design_
    nodes = [dumper.write(design, "design"), dumper.write(value, "value")]
    design, node = json.loads(json.dumps(nodes, allow_nan=False))
    return Loader(design, dumper.arrays.__getitem__).read(node, hint)


@pytest.mark.parametrize("file", STORED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_stored_files_open_whole_and_can_be_saved_again(file, tmp_path):
    expected, told = (
        json.loads(file.with_name(name).read_text())[file.stem]
        for name in ("predictions.json", "reports.json")
    )
    rows, model = pd.read_csv(file.with_name("rows.csv")), sb.load(file)
    model.save(tmp_path / "again")
    for opened in (model, sb.load(tmp_path / "again")):
        assert_allclose(predictions(opened, rows), expected, rtol=1e-9)
        found = report(opened, rows)
        assert {key: plain(found.get(key)) for key in told} == {k: plain(told[k]) for k in told}


FORMER_DEFAULTS = "basis='polynomial', |censoring='km', |cv=5, |, refit_censoring=True"


def plain(text):
    """An estimator prints only what differs from today's defaults, and wraps its lines to suit."""
    if isinstance(text, str) and text.startswith("{'"):
        return re.sub(FORMER_DEFAULTS, "", " ".join(text.split()))
    return text


def test_every_format_has_a_stored_file_of_every_estimator():
    wanted = {(f"format_{n + 1}", name) for n in range(VERSION) for name in MODELS}
    wanted.remove(("format_1", "HazardDSA"))  # which came later
    assert wanted <= {(file.parent.name, file.stem) for file in STORED}


def test_a_file_is_a_manifest_and_numpy_arrays(path):
    with np.load(path) as file:
        manifest = json.loads(file["model.json"])
        assert_array_equal(file[manifest["predictor"]["coef"]], sb.load(path).predictor_.coef)
    assert (manifest["version"], manifest["survbag"]) == (VERSION, sb.__version__)
    assert manifest["estimator"] == "Cox"
    assert manifest["arguments"] == sb.Cox().get_params()


def test_a_stack_stores_its_design_and_each_array_once(tmp_path):
    sb.load(FOLDER / "SurvivalStack.survbag").save(tmp_path / "model")
    with np.load(tmp_path / "model") as file:
        assert file["model.json"].count(b'"atoms"') == 1
        assert len([name for name in file if name.endswith("jump_size")]) == 1


def test_a_record_may_gain_a_field_with_a_default():
    @dataclass(frozen=True)
    class Later(Curve):
        gained: tuple[str, ...] = ("new",)

    later = round_trip(Curve(np.ones(1), np.zeros(1)), Later)
    assert (later.at(np.array(1.0)), later.gained) == (0, ("new",))


def places(node):
    """List the container and key of every value in some JSON."""
    items = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in items:
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.parametrize("file", STORED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_an_edited_file_is_refused_or_predicts(file, tmp_path):
    rng, path, n_loaded = np.random.default_rng(0), tmp_path / "model", 0
    rows = pd.read_csv(file.with_name("rows.csv"))

    def edit(text):
        document = json.loads(text)
        everywhere = list(places(document))
        node, key = everywhere[rng.integers(len(everywhere))]
        other, its_key = everywhere[rng.integers(len(everywhere))]
        values = [None, True, 0, -1, 7, 0.5, "text", [], {}, copy.deepcopy(other[its_key])]
        if (choice := rng.integers(len(values) + 1)) < len(values):
            node[key] = values[choice]
        else:
            del node[key]
        return json.dumps(document)

    for _ in range(N_EDITS):
        shutil.copy(file, path)
        rewrite(path, edit)
        try:
            model = sb.load(path)
            # An edit may make a sound model of other columns or levels.
            model.design_.encode(rows)
        except ValueError:
            continue
        n_loaded += 1
        with np.errstate(all="ignore"):
            assert len(predictions(model, rows)) == len(rows)
        assert model.summary()
    assert n_loaded < N_EDITS


def test_a_new_process_loads_without_r():
    script = (
        "import sys, pathlib, pandas, survbag; sys.modules['rpy2'] = None\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "for name in ['SurvivalDSA', 'Cox']:\n"
        "    model = survbag.load(folder / f'{name}.survbag')\n"
        "    print(len(model.predict(pandas.read_csv(folder / 'rows.csv'))))"
    )
    run = subprocess.run([sys.executable, "-c", script, FOLDER], cwd=ROOT, capture_output=True)
    assert run.stdout.split() == [b"8", b"8"], run.stderr


def test_plain_arguments_come_back_with_their_types():
    value = [None, True, 2**70, 0.1, -0.0, np.inf, -np.inf, np.nan, 'é"\\\n\ud800']
    value.append({(1, "a"): ((), [()]), "float": {"tuple": 1}})
    text = json.dumps(write_arguments({"penalty": value}), allow_nan=False)
    assert repr(read_object("Cox", json.loads(text)).penalty) == repr(value)


def test_tables_come_back():
    frame = pd.DataFrame(
        {"n": [1, 2], "text": list("wx"), "gap": np.nan}, pd.Index(["a", "b"], name="x")
    )
    for table in [frame, frame[["n"]].T, frame[["n", "n"]].reset_index(drop=True)]:
        pd.testing.assert_frame_equal(round_trip(table, pd.DataFrame), table)
    pd.testing.assert_series_equal(round_trip(frame["gap"], pd.Series), frame["gap"])


def test_arrays_come_back_writable_and_in_their_layout(path):
    model = sb.SurvivalDSA(2, bootstrap=None, screening="pca").fit(FORMULA, make_data())
    basis = model.polynomial_.columns
    object.__setattr__(basis, "rotation", np.asfortranarray(basis.rotation))
    model.save(path)
    array = sb.load(path).polynomial_.columns.rotation
    assert (array.flags.writeable, array.flags.c_contiguous) == (True, False)


def test_one_model_always_gives_one_file(path, tmp_path):
    sb.load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()

    def full_disk(descriptor):
        raise OSError("no space")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        sb.KaplanMeier().fit(FORMULA, make_data()).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_missing_files_and_folders_are_named(path):
    with pytest.raises(FileNotFoundError, match="absent"):
        sb.load(path.with_name("absent"))
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        sb.load(path).save(path.with_name("absent") / "model")


def test_truncated_files(path):
    whole = path.read_bytes()
    for length in [*range(2, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated or damaged"):
            sb.load(path)


def test_a_changed_byte_is_noticed_or_harmless(path):
    whole, data = path.read_bytes(), make_data()
    expected, refused = sb.load(path).predict_time(data), 0
    for position in range(0, len(whole), 11):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            model = sb.load(path)
        except ValueError as error:
            refused += str(path) in str(error)
        else:
            assert_array_equal(model.predict_time(data), expected)
    assert refused > len(whole) / 11 / 2


def test_foreign_files(path):
    rewrite(path, lambda _: '{"format": "other"}')
    other_json = path.read_bytes()
    with path.open("wb") as file:
        np.savez(file, a=[1])
    for content in [b"", b"time,status\n", pickle.dumps(sb.Cox()), path.read_bytes(), other_json]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a survbag model"):
            sb.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "format 3.*Upgrade survbag"),
        ('"Cox"', '"collections.OrderedDict"', "unknown class"),
        ('"Cox"', '"Sample"', "unknown class"),
        ('"Cox"', '"load"', "unknown class"),
        ('"proportional hazards"', '"forest"', "kind of predictor"),
        ('"predictor/coef.npy"', '"design/n_levels.npy"', "ProportionalHazards.coef"),
        ('"spread"', '"predict"', "name of a field"),
        ('"auto"', "[" * 100_000, "damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_altered_files(path, old, new, message):
    rewrite(path, lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        sb.load(path)


def test_oversized_files(path, monkeypatch):
    model = sb.load(path)
    with monkeypatch.context() as patch:
        patch.setattr("survbag.storage.archive.MOST_BYTES", 1000)
        for action in (sb.load, model.save):
            with pytest.raises(ValueError, match="over the limit"):
                action(path)
    rewrite(path, lambda text: text + " " * 10**6, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        sb.load(path)


def test_arguments_with_code_or_data_are_left_out_and_asked_for_again(path):
    data = make_data()
    stack = sb.SurvivalStack({"cox": sb.Cox(2)}, cv=KFold(3)).fit(FORMULA, data)
    stack.save(path)
    loaded = sb.load(path)
    assert loaded.estimators["cox"].penalty == 2
    assert loaded.summary() == stack.summary()
    with pytest.raises(ValueError, match=r"KFold.*set_params\(cv="):
        loaded.fit(FORMULA, data)
    assert_array_equal(loaded.predict(data), stack.predict(data))
    assert_array_equal(loaded.set_params(cv=KFold(3)).fit(FORMULA, data).weights_, stack.weights_)


def saved_with(path, censoring):
    """Save a model that has this argument, and return what comes back."""
    stack = sb.SurvivalStack({"cox": sb.Cox()}).fit(FORMULA, make_data())
    stack.set_params(censoring=censoring).save(path)
    return sb.load(path).censoring


def test_censoring_models_keep_their_settings_but_no_history_or_code(path):
    history = pd.DataFrame({"id": ["patient 17"], "start": [0], "stop": [1], "dose": [2.5]})
    assert saved_with(path, sb.CoxCensoring("~ dose", history=history)).formula == "~ dose"
    assert b"patient 17" not in path.read_bytes()
    assert repr(saved_with(path, lambda *_: 1)) == "<function, not saved>"
    assert saved_with(path, sb.CustomCensoring("function(...) stop('ran')")).model is None
    assert b"stop(" not in path.read_bytes()
    rewrite(path, lambda text: text.replace('"model": null', '"model": "function(...) 1"'))
    assert b"function(...) 1" in path.read_bytes()
    assert sb.load(path).censoring.model is None


def test_a_prior_is_kept_unless_it_holds_a_cohort(path):
    data = make_data()

    def saved(prior):
        trees = sb.BaggedSurvivalTrees(bootstrap="proper", prior=prior, n_estimators=2)
        trees.fit(FORMULA, data).save(path)
        assert_array_equal(sb.load(path).predict(data), trees.predict(data))
        return sb.load(path).prior

    assert saved(sb.Prior(coef={"age": 0.1})).coef == {"age": 0.1}
    for cohort in [data, data.to_dict("list")]:
        assert repr(saved(sb.Prior(cohort=cohort))) == "<Prior, not saved>"
