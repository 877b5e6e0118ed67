"""Each way in which an array reaches the library. `x` is the one under test, and `plain` an ordinary 2x2."""

import shapejit as sj


def update(x, y):
    x += y
    return x


ENTRIES = {
    "operator": lambda x, plain: sj.add(plain, x),
    "out": lambda x, plain: sj.neg(plain, out=x),
    "view": lambda x, plain: sj.mT(x),
    "view that copies": lambda x, plain: sj.reshape(sj.mT(x), [4]),
    "cat": lambda x, plain: sj.cat([plain, x]),
    "pack": lambda x, plain: sj.matmul(plain, sj.pack(x)),
    "evaluate": lambda x, plain: sj.evaluate("x + 1", x=x),
    "fuse": lambda x, plain: sj.fuse(lambda a: a + 1)(x),
    "write": lambda x, plain: sj.fuse(update)(x, plain),
}
