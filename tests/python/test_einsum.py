"""einsum and tensordot against NumPy's. tests/end_to_end has random equations."""

import pickle

import numpy as np
import pytest

import shapejit as sj

RNG = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    return RNG.integers(-2, 3, shape).astype(dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def summary(explanation):
    return explanation.partition("\noperands\n")[0]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("aB", [(2, 3)]),
        ("iij->ij", [(3, 3, 2)]),
        ("ii", [(3, 3)]),
        ("", [()]),
        (",i", [(), (3,)]),
        (" i j , j K ", [(2, 3), (3, 4)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("ab,c->a", [(2, 2), (2,)]),
        ("...ij,...jk", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...j,j...->...i", [(2, 4, 5, 3), (3, 5)]),
        ("iji,jkk->ki", [(3, 4, 3), (4, 2, 2)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
        ("ab,bc,cd,da", [(2, 3), (3, 4), (4, 2), (2, 2)]),
        ("ni,ij,nj->n", [(5, 3), (3, 4), (5, 4)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int32, np.bool_])
def test_equations(equation, shapes, dtype):
    operands = [whole(*shape, dtype=dtype) for shape in shapes]
    assert_same(sj.einsum(equation, *operands), np.einsum(equation, *operands))


def test_operands_that_share_no_index_sum_by_themselves():
    assert_same(sj.einsum("ab,c->a", np.float32([[1, 2], [3, 4]]), np.float32([1, 10])), np.float32([33, 77]))


def test_every_spelling():
    a, b = whole(2, 3), whole(3, 4, dtype=np.float64)
    fused = sj.fuse(lambda x, y: sj.einsum("ij,jk", [x, y]))
    out = np.empty((4, 2)).T
    assert sj.einsum("ij,jk", (a, b), out=out) is out
    for result in (
        out,
        sj.einsum(equation="ij,jk", tensors=[a, b]),
        sj.einsum(a, [0, 30], b, [30, ...], [0, ...]),
        pickle.loads(pickle.dumps(sj.einsum))("ij,jk", a, b),
        fused(a, b),
        pickle.loads(pickle.dumps(fused))(a, b),
        sj.parse("(x, y) -> einsum('ij,jk', [x, y])")(a, b),
        sj.tensordot(a, b, 1),
        sj.tensordot(a, b, axes=(1, 0)),
        sj.tensordot(b, a, dims=([0], [-1])).T,
        sj.fuse(lambda x, y: sj.tensordot(x, y, [1], [0]))(a, b),
    ):
        assert_same(result, a @ b)
    assert_same(sj.tensordot(a, a), np.tensordot(a, a))
    assert_same(sj.tensordot(a, b, 0), np.tensordot(a, b, 0))


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,ik", r"index 'i' has extent 2 in operand 0, f32\[2, 3\], and 3 in operand 1"),
        ("ii,jk", "index 'i' is repeated in operand 0"),
        ("ij,jk->iz", "the result's index 'z' is in no operand"),
        ("ij,jk->ii", "index 'i' comes twice in the result"),
        ("ij,j", r"operand 1 is f32\[3, 4\], of rank 2, but the equation gives it 1"),
        ("ij", "subscripts for 1 operands, but the call has 2"),
        ("i1,jk", "the '1' at position 1 is no letter"),
        ("i..,jk", "the '.' at position 1"),
        ("...i...,jk", "at position 4 is the second"),
        ("ij,jk->i,k", "the ',' at position 8 follows"),
        ("...j,...k", "a dimension of '...' has extent 2"),
        ('i",jk', "the character at position 1"),
        ("ij,jé", "the character at position 4"),
    ],
)
def test_a_refusal_points_to_the_index(equation, message):
    with pytest.raises(sj.Error, match=message):
        sj.einsum(equation, whole(2, 3), whole(3, 4))


def test_other_refusals():
    a = whole(2, 3)
    for message, call in {
        "self's dimension 1 .3. must equal other's dimension 0": lambda: sj.tensordot(a, a, 1),
        "dimension 0 comes twice": lambda: sj.tensordot(a, a, [0, -2], [0, 1]),
        "it has no dimension 2": lambda: sj.tensordot(a, a, [2], [0]),
        "step 0 must name two": lambda: sj.einsum("ij,ij", a, a, path=[0, 2]),
        "the limit is 128": lambda: sj.einsum(",".join(["ij"] * 129), [a] * 129),
        "must hold nothing else": lambda: sj.einsum("ij,", a, 2.0),
    }.items():
        with pytest.raises(sj.Error, match=message):
            call()


def test_the_order_follows_the_sizes_unless_a_path_is_given():
    matrix, vector = whole(50, 50), whole(50)
    assert "jk,k->j, then" in sj.einsum.explain("ij,jk,k", [matrix, matrix, vector])
    assert "i,ij->j, then" in sj.einsum.explain("i,ij,jk", vector, matrix, matrix)
    assert "ij,jk->" in sj.einsum.explain("ij,jk,k", matrix, matrix, vector, path=[0, 1, 0, 1])
    assert_same(sj.einsum("ij,jk,k", matrix, matrix, vector, path=[0, 1, 1, 0]), matrix @ matrix @ vector)


def test_a_long_chain_is_joined_greedily():
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNO"
    order = RNG.permutation(40)
    matrices = [np.eye(8)[RNG.permutation(8)] for _ in order]
    equation = ",".join(letters[i : i + 2] for i in order) + "->aO"
    assert_same(sj.einsum(equation, [matrices[i] for i in order]), np.linalg.multi_dot(matrices))


def test_two_operands_and_their_epilogue_need_no_temporary():
    function = sj.fuse(lambda x, y: sj.relu(sj.einsum("aibj,jcii->cba", x, y)))
    assert "temporary 0" not in function.explain(whole(9, 5, 8, 7), whole(7, 20, 5, 5))


def test_a_long_batch_runs_block_by_block():
    x = np.empty((100_000, 3, 3))
    assert "block by block" in summary(sj.einsum.explain("nij,njk,nlk->nil", x, x, x))


def test_intermediate_results_of_f16_neither_round_nor_overflow():
    large, small = np.full((2, 2), 256, np.float16), np.full((2, 2), 2**-10, np.float16)
    assert_same(sj.einsum("ij,jk,kl", large, large, small, path=[0, 1, 0, 1]), large)
    assert_same(sj.einsum("ij,k->k", large * 128, small[0]), large[0] / 2)


def test_a_sum_of_no_terms_is_zero_beside_an_infinity():
    assert_same(sj.einsum("i,j->i", np.full(2, np.inf), np.empty(0)), np.zeros(2))


def test_packed_and_quantized_weights_are_read_in_place():
    x, weight = whole(5, 3, 64), whole(48, 64)
    for packed in (sj.pack(weight, sum_dim=-1), sj.quantize(weight, "q8_0")):
        assert "temporary 0" not in sj.einsum.explain("abk,nk->ban", x, packed)
        np.testing.assert_allclose(
            sj.einsum("abk,nk->ban", x, packed), sj.linear(x, packed).swapaxes(0, 1), atol=1e-4
        )


def test_attention_is_found_between_two_einsums():
    def attend(einsum, softmax, q, k, v):
        return einsum("bhqk,bkhd->bqhd", softmax(einsum("bqhd,bkhd->bhqk", q, k) / 8), v)

    fused = sj.fuse(lambda *operands: attend(sj.einsum, lambda x: sj.softmax(x, -1), *operands))
    operands = whole(2, 20, 3, 16), whole(2, 30, 3, 16), whole(2, 30, 3, 8)
    assert "temporary 0" not in fused.explain(*operands)
    expected = attend(np.einsum, lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), *operands)
    np.testing.assert_allclose(fused(*operands), expected, atol=1e-5)
