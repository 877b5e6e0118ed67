"""Seeded random functions that write to their arguments, to intermediate results and to views of both."""

import random

INDICES = [
    "[1:]",
    "[:-1]",
    "[:, ::2]",
    "[:, 1::2]",
    "[0]",
    "[-1]",
    "[:, 2]",
    "[...]",
    "[1, 2]",
    "[0, 0]",
    ".mT",
]
# Those of one group give one shape, of a 4x4.
ALIKE = [INDICES[0:2], INDICES[2:4], INDICES[4:7], ["", "[...]", ".mT"], INDICES[8:10]]


def random_program(seed):
    """The text of `body(a, b, n)`, for two 4x4 arrays and a number."""
    generator = random.Random(seed)
    names = {group: [] for group in range(len(ALIKE))}
    names[3] += ["a", "b"]

    def value(group):
        if names[group] and generator.random() < 0.5:
            return generator.choice(names[group])
        return generator.choice(names[3]) + generator.choice(ALIKE[group])

    def expression(group):
        other = generator.choice([value(group), value(4), "n", "2"])
        return generator.choice([value(group), f"{value(group)} {generator.choice('+-')} {other}"])

    lines = []
    for line in range(generator.randint(2, 8)):
        group, kind = generator.choice([0, 1, 2, 3, 3, 3, 4]), generator.randrange(3)
        source = generator.choice([expression(group), expression(group), expression(4), "n"])
        target = value(group)
        if kind == 0:
            lines.append(f"v{line} = {expression(group)}")
            names[group].append(f"v{line}")
        elif kind == 1 and not target.endswith(".mT"):
            lines.append(f"{target} {generator.choice('+-')}= ({source}) * 1")
        else:
            array = generator.choice(names[3])
            index = generator.choice([each for each in ALIKE[group] if each.startswith("[")])
            lines.append(f"{array}{index} = ({source}) * 1")
    results = generator.sample([name for group in names.values() for name in group], generator.randint(0, 2))
    lines.append(f"return ({', '.join(results)},)" if results else "b[0] = 1")
    return "def body(a, b, n):\n" + "".join(f"    {line}\n" for line in lines)


def compare_with_plain(text, fuse, arrays_in, make_memory):
    """`arrays_in` gives the two arguments within a block of memory, which may overlap."""
    namespace = {}
    exec(text, namespace)
    fused = fuse(namespace["body"])
    for arguments in arrays_in:
        ours, theirs = make_memory(), make_memory()
        for n in (3, 5):
            results, expected = fused(*arguments(ours), n), namespace["body"](*arguments(theirs), n)
            assert ours.tolist() == theirs.tolist(), text
            assert [each.tolist() for each in results or ()] == [each.tolist() for each in expected or ()], (
                text
            )


ARGUMENTS = [
    lambda memory: (memory[:4, :4], memory[4:, 4:]),
    lambda memory: (memory[:4, :4], memory[1:5, 2:6]),
    lambda memory: (memory[:4, :4],) * 2,
]
