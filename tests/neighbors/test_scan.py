import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from llvmlite import binding as llvm
from llvmlite import ir
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from slashclust.core import simd
from slashclust.core.jit import kernel
from slashclust.core.topk import empty_lists, offer, pack, unpack
from slashclust.neighbors.dense.codes import from_coordinates
from slashclust.neighbors.dense.scan import scan_all


def check_against_brute_force(count, dims, as_bytes):
    values = np.random.default_rng(dims).choice([-128, -127, -1, 0, 1, 5, 127], (count, dims))
    codes, rows = from_coordinates(values, as_bytes), np.arange(count, dtype=np.int32)
    indices, squares = unpack(scan_all(codes, rows, codes, rows[::-1].copy(), 20)[:, : min(20, count - 1)])
    expected = cdist(values, values, "sqeuclidean") + np.diag(np.full(count, np.inf))
    assert_array_equal(indices, np.argsort(expected, axis=1, kind="stable")[:, : indices.shape[1]])
    assert_array_equal(squares, np.take_along_axis(expected, indices, 1))
    alone = scan_all(codes[-1:], rows[-1:], codes, rows, 20)[0, : indices.shape[1]]
    assert_array_equal(unpack(alone), (indices[-1], squares[-1]))


@pytest.mark.parametrize("as_bytes", [True, False])
@pytest.mark.parametrize(("count", "dims"), [(2, 1), (9, 3), (32, 16), (33, 56), (70, 64), (301, 131)])
def test_every_remainder_of_a_tile(count, dims, as_bytes):
    check_against_brute_force(count, dims, as_bytes)


def test_a_processor_without_vector_extensions_gives_the_same_numbers(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, __file__], env=os.environ | settings, check=True)


@pytest.mark.parametrize(("processor", "features"), [("neoverse-n1", "+neon,+dotprod"), ("apple-m1", "")])
def test_arm_processors_get_their_dot_product(processor, features):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    words = ir.VectorType(ir.IntType(32), simd.LANES)
    function = ir.Function(ir.Module(), ir.FunctionType(words, [words] * 3), "products")
    builder, context = ir.IRBuilder(function.append_basic_block()), Mock()
    context.codegen().magic_tuple.return_value = "", processor, features
    builder.ret(simd._Emitter(context, builder).add_byte_products(*function.args))
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine(processor, features)
    assert machine.emit_assembly(llvm.parse_assembly(str(function.module))).count("sdot") == simd.LANES // 4


def offer_all(lists, distances, rows):
    for place in range(len(rows)):
        offer(lists, 0, pack(distances[rows[place]], rows[place]))


@pytest.mark.parametrize("length", [1, 5, 8, 19, 32, 200])
def test_lists_keep_the_nearest_once_each(length):
    rng = np.random.default_rng(length)
    distances, rows, lists = rng.integers(30, size=100) / 4, rng.permutation(300) % 100, empty_lists(1, length)
    kernel(offer_all)(lists, distances, rows)
    assert unpack(lists)[0][0].tolist() == [*np.argsort(distances, kind="stable"), *[-1] * 100][:length]


if __name__ == "__main__":
    check_against_brute_force(301, 131, True)
    check_against_brute_force(301, 131, False)
