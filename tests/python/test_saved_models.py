"""The file of a saved model, and the function that it loads as. The PyTorch suite tests exporting."""

import copy
import json
import os
import pickle
import re
import resource
import signal
import struct
from pathlib import Path

import numpy as np
import pytest
import sample_model as sample
from subprocesses import run_python

import shapejit as sj
from shapejit import _core

SAMPLE = sample.PATH.read_bytes()


def save(path, text, weights, example):
    _core.save(path, _core.Program.parse(text), [*weights.items()], example, sj.f32)
    return path


def split(file):
    (length,) = struct.unpack_from("<Q", file)
    return json.loads(file[8 : 8 + length]), file[8 + length :]


def joined(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def load_bytes(folder, file):
    (folder / "model").write_bytes(file)
    return sj.load(folder / "model")


@pytest.mark.parametrize(("batch", "length"), [(2, 5), (1, 1), (3, 12), (0, 4), (17, 9)])
def test_the_sample_of_format_1_runs_at_any_size(batch, length):
    sample.check(sj.load(sample.PATH), batch, length)


@pytest.mark.parametrize("isa", ["avx2", "none"])
def test_a_file_suits_every_instruction_set(isa):
    before, loaded_before = sj.get_option("max_isa"), sj.load(sample.PATH)
    sj.set_option("max_isa", isa)
    try:
        sample.check(sj.load(str(sample.PATH)))
        sample.check(loaded_before)
    finally:
        sj.set_option("max_isa", before)


def test_weights_are_stored_in_their_portable_layouts(tmp_path):
    sample.save(tmp_path / "model")
    header, data = split((tmp_path / "model").read_bytes())

    def stored(name):
        return data[slice(*header[name]["data_offsets"])]

    assert stored("up.weight") == sample.UP_BLOCKS.tobytes()
    assert stored("stem.weight") == sample.FILTERS.tobytes()
    assert stored("down.weight.scales") == sample.DOWN_SCALES.tobytes()
    assert header["positions"]["dtype"] == "F16"
    sample.check(sj.load(tmp_path / "model"))


def test_a_pickle_holds_the_weights():
    model = sj.load(sample.PATH)
    assert copy.deepcopy(model) is model
    sample.check(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)))))
    sample.check(pickle.loads((Path(__file__).parent / "format_5.pickle").read_bytes()))


def test_a_call_names_only_the_models_own_inputs():
    model, (ids, image) = sj.load(sample.PATH), sample.inputs(2, 3)
    np.testing.assert_array_equal(model(image=image, ids=ids)[0], model(ids, image)[0])
    with pytest.raises(sj.Error, match=r"takes the inputs \(ids, image\), but got 1"):
        model(ids)
    with pytest.raises(sj.Error, match="needs length <= 12, but length is 13"):
        model(*sample.inputs(1, 13))
    with pytest.raises(IndexError, match="40"):
        model(np.full_like(ids, 40), image)


# ---- Work at loading


def test_work_on_weights_is_folded_and_factors_are_packed():
    explanation = sj.load(sample.PATH).explain(*sample.inputs(2, 5))
    assert "rsqrt" not in explanation
    assert "f32[32, 2, 3, 3] packed as filters" in explanation


W = sample.floats((80, 80), 7)


@pytest.mark.parametrize(
    ("body", "reference", "kept"),
    [
        ("x @ w", lambda x: x @ W, "f32[80, 80] packed along -2"),
        ("x @ w.mT", lambda x: x @ W.T, "f32[80, 80] packed along -1"),
        ("w @ x.mT", lambda x: W @ x.T, "f32[80, 80] packed along -1"),
        ("x @ (w @ w).mT", lambda x: x @ (W @ W).T, "f32[80, 80] packed along -1"),
        ("linear(x, w[:72] * 2)", lambda x: x @ W[:72].T * 2, "f32[72, 80] packed along -1"),
        ("embedding(w, arange(n)) @ w.mT", lambda x: W[:3] @ W.T, "f32[80, 80] packed along -1"),
        ("x @ w + x @ w.mT", lambda x: x @ W + x @ W.T, "f32[80, 80]"),
        ("x @ w + w[:n]", lambda x: x @ W + W[:3], "f32[80, 80]"),
        ("x + sum(w * arange(80), 0)", lambda x: x + (W * np.arange(80)).sum(0), "f32[80]"),
        ("x[0, 0] * expand(w[0], [500, 80])", lambda x: np.tile(x[0, 0] * W[0], (500, 1)), "f32[80]"),
        ("sum(w)", lambda x: W.sum(), "f32[]"),
        ("w.mT", lambda x: W.T, "f32[80, 80]"),
    ],
)
def test_a_weight_is_kept_as_its_readers_want_it(tmp_path, body, reference, kept):
    model = sj.load(save(tmp_path / "m", f"(x: f32[n, 80], w: f32[80, 80]) -> {body}", {"w": W}, [[2, 80]]))
    x = sample.floats((3, 80), 5)
    np.testing.assert_allclose(model(x), reference(x), atol=1e-3)
    assert re.findall(r"^  input '\w+': (.*)", model.explain(x), re.MULTILINE)[1:] == [kept]


@pytest.mark.parametrize(
    "endless",
    [
        "exp(expand(w, [1000000, 1000000]))",
        "conv2d(a, a, padding=511)",
        "scaled_dot_product_attention(column, column, column)",
        "einsum('ij,jk,kl,li,ik,jl->', [s, s, s, s, s, s])",
        "index_put(s, [zeros([1048576, 1], dtype=i64), zeros([1048576], dtype=i64)], w, True)",
    ],
    ids=range(5),
)
def test_loading_does_no_work_that_is_far_larger_than_the_file(tmp_path, endless):
    text = f"""(x: f32[n], w: f32[1]) -> a = reshape(arange(1048576) * w, [1, 1, 1024, 1024]);
    s = a[0, 0]; column = reshape(a, [1, -1, 1]); x + sum({endless})"""
    path = save(tmp_path / "model", text, {"w": np.ones(1, np.float32)}, [[2]])
    run_python(f"import signal, shapejit; signal.alarm(60); shapejit.load({str(path)!r})")


def test_work_that_folded_values_share_is_done_once(tmp_path):
    text = "(x: f64[n], w: f64[1]) -> " + "w = sin(w) + 1; " * 20
    text += "".join(f"x = x + (w + {i}); " for i in range(50)) + "x"
    path, w = save(tmp_path / "model", text, {"w": np.ones(1)}, [[2]]), 1
    for _ in range(20):
        w = np.sin(w) + 1
    plans = sj.statistics().cache_misses
    model = sj.load(path)
    assert sj.statistics().cache_misses - plans == 1
    assert model(np.zeros(1))[0] == pytest.approx(50 * w + sum(range(50)))


def test_a_model_whose_folded_values_would_be_too_many_still_loads(tmp_path):
    terms = "".join(f"x = x + w * {i}; " for i in range(1100))
    path = save(tmp_path / "model", f"(x: f64[n], w: f64[1]) -> {terms} x", {"w": np.ones(1)}, [[2]])
    assert sj.load(path)(np.zeros(1))[0] == sum(range(1100))


def test_the_cache_keeps_no_weights_alive(tmp_path):
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() >> 20

    text = "(x: f32[n, 4096], w: f32[4096, 4096]) -> x @ w"
    path = save(tmp_path / "model", text, {"w": np.broadcast_to(np.float32(1), (4096, 4096))}, [[2, 4096]])
    model = sj.load(path)
    assert model(np.ones((1, 4096), np.float32))[0, 0] == 4096
    held = resident_megabytes()
    del model
    assert held - resident_megabytes() > 60


# ---- Saving

SCALE = "(x: f32[n, 80], w: f32[80, 80]) -> x @ w"


def test_a_transposed_weight_is_saved_over_the_file_that_is_loaded(tmp_path):
    x, path = sample.floats((3, 80), 5), tmp_path / "modèle\n1"
    (tmp_path / "link").symlink_to(path.name)
    first = sj.load(save(tmp_path / "link", SCALE, {"w": W}, [[2, 80]]))
    path.chmod(0o600)
    save(tmp_path / "link", SCALE, {"w": W.T}, [[2, 80]])
    np.testing.assert_allclose(first(x), x @ W, atol=1e-5)
    np.testing.assert_allclose(sj.load(path)(x), x @ W.T, atol=1e-5)
    assert (path.stat().st_mode & 0o777, len([*tmp_path.iterdir()])) == (0o600, 2)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(
        sj.Error, match=r'weight "w" is f32\[8, 80\], but its function declares f32\[80, 80\]'
    ):
        save(path, SCALE, {"w": W[:8]}, [[2, 80]])
    with pytest.raises(sj.Error, match=r"it must be f32\[n, 80\]"):
        save(path, SCALE, {"w": W}, [[2, 8]])
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(sj.Error, match=r"cannot save .*File too large"):
            save(path, SCALE, {"w": W}, [[2, 80]])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("model", b"old")]


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, reason in ("none/model", "No such file"), (".", "is a folder"), ("pipe", "no regular file"):
        with pytest.raises(sj.Error, match=f"cannot load .*{reason}"):
            sj.load(tmp_path / name)
        with pytest.raises(sj.Error, match=f"cannot save .*{reason}"):
            sample.save(tmp_path / name)


# ---- Files that other programs wrote, or that are damaged


def test_data_may_lie_at_an_odd_offset_in_any_order(tmp_path):
    header, data = split(SAMPLE)
    moved = b""
    for entry in [entry for name, entry in header.items() if name != "__metadata__"][::-1]:
        begin, moved = len(moved), moved + data[slice(*entry["data_offsets"])]
        entry["data_offsets"] = [begin, len(moved)]
    header["__metadata__"]["format"] = "pt"
    text = json.dumps(header, indent=1).encode()
    sample.check(load_bytes(tmp_path, joined(text + b" " * (1 - len(text) % 2), moved)))


def test_every_truncation_is_refused(tmp_path):
    for length in [*range(12), *range(12, len(SAMPLE), 97), len(SAMPLE) - 1]:
        with pytest.raises(sj.Error, match="truncated"):
            load_bytes(tmp_path, SAMPLE[:length])


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (b"GGUF\3\0\0\0" + bytes(64), "no safetensors file"),
        (pickle.dumps(print), "no safetensors file"),
        (SAMPLE + b"\0", "1 bytes after its last tensor"),
        (struct.pack("<Q", 2**64 - 1) + b"{}", "a model's has at most"),
        (joined(b"{"), "not valid JSON"),
        (joined(b'{"\xff": 1}'), "not valid JSON"),
        (joined(b'{"a": 1, "a": 2}'), "one name twice"),
        (joined(b'{"a":' + b"[" * 1_000_000), "nests too deep"),
        (joined({"a": [0] * 1_000_000}), "too many entries"),
        (joined({str(i): {} for i in range(5000)}), "too many entries"),
        (
            joined({"w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}, b"1"),
            "no function of shapejit's",
        ),
    ],
    ids=range(11),
)
def test_a_foreign_file_is_refused(tmp_path, file, reason):
    with pytest.raises(sj.Error, match=reason):
        load_bytes(tmp_path, file)


@pytest.mark.parametrize(
    ("entry", "key", "change", "reason"),
    [
        ("__metadata__", "shapejit.version", "2", "version 2, which needs a newer shapejit"),
        ("__metadata__", "shapejit.version", "1.5", "does not know"),
        ("__metadata__", "shapejit.version", 1, "is no string"),
        ("__metadata__", "shapejit.function", None, 'lacks "shapejit.function"'),
        ("__metadata__", "shapejit.function", ("relu", "system"), "unknown operator 'system'"),
        ("__metadata__", "shapejit.function", ("[32, 1, 1]", "[31, 1, 1]"), "reshape"),
        ("__metadata__", "shapejit.function", ("f16[12", "f16[length"), "must be constant"),
        ("__metadata__", "shapejit.function", (": f32[32],", ","), "'variance' of its function declares no"),
        ("__metadata__", "shapejit.default_dtype", "i32", "no float"),
        ("__metadata__", "shapejit.example", "[[2, 5]]", "8 inputs, but there are 1 in its example"),
        ("__metadata__", "shapejit.example", ("[2,5]", "[2,-5]"), "integers from 0"),
        ("__metadata__", "shapejit.example", ("[2,5]", "[2,50]"), "needs length <= 12"),
        ("__metadata__", "shapejit.weights", "{}", "is no list"),
        ("__metadata__", "shapejit.weights", ("stem.variance", "stem.weight"), "given for two weights"),
        ("__metadata__", "shapejit.weights", ("q4_0", "q9_0"), "q9_0"),
        ("__metadata__", "shapejit.weights", ("q4_0", "q8_0"), "whole blocks"),
        (
            "__metadata__",
            "shapejit.weights",
            (',"zero_points":"down.weight.zero_points"', ""),
            "is no weight",
        ),
        ("positions", "dtype", "BF16", r"is bf16\[12, 32\], but its function declares f16"),
        ("positions", "dtype", "F8_E4M3", "which shapejit lacks"),
        ("positions", "shape", [32, 12], "but its function declares"),
        ("positions", "shape", [12, 33], "takes 792 bytes"),
        ("positions", "shape", [2**62, 2**62], "too many elements"),
        ("positions", "shape", [12.0, 32], "integers from 0"),
        ("positions", "data_offsets", [0, 768], "overlap, or leave a gap"),
        ("up.weight", "shape", [16, 36], r"is f32\[16, 64\], but its function declares"),
    ],
)
def test_an_inconsistent_or_newer_file_is_refused(tmp_path, entry, key, change, reason):
    header, data = split(SAMPLE)
    old = header[entry].pop(key)
    if change is not None:
        header[entry][key] = old.replace(*change) if isinstance(change, tuple) else change
    with pytest.raises(sj.Error, match=f'(?s)cannot load ".*model": .*{reason}'):
        load_bytes(tmp_path, joined(header, data))
