"""The deliberate differences from PyTorch, under their titles in docs/differences.md."""

import math
from dataclasses import dataclass

import torch

MATMULS = {"addbmm", "addmm", "addmv", "baddbmm", "bmm", "dot", "linear", "matmul", "mm", "mv"}
MATMULS |= {"_int_mm", "scaled_dot_product_attention"}
MATMULS |= {"einsum", "tensordot", "conv1d", "conv2d", "conv3d"}
BOUNDED = {"clamp", "clamp_max", "clamp_min", "clip", "hardtanh"}
REDUCTIONS = {"layer_norm", "log_softmax", "logsumexp", "mean", "rms_norm", "softmax", "sum", "var"}
REDUCTIONS |= {"adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "batch_norm"}
REDUCTIONS |= {"group_norm", "nansum", "std", "std_mean", "var_mean"}
REDUCTIONS |= {"avg_pool1d", "avg_pool2d", "avg_pool3d"}


@dataclass
class Call:
    name: str
    args: list
    kwargs: dict
    expected: object  # PyTorch's result, or its exception
    actual: object

    @property
    def torch_refuses(self):
        return isinstance(self.expected, Exception)

    @property
    def we_refuse(self):
        return isinstance(self.actual, Exception)

    @property
    def values(self):
        return [*self.args, *self.kwargs.values()]

    @property
    def tensors(self):
        return [value for value in self.values if torch.is_tensor(value)]

    def torch_says(self, *phrases):
        return (
            self.torch_refuses and not self.we_refuse and any(text in str(self.expected) for text in phrases)
        )

    def we_say(self, phrase):
        return self.we_refuse and not self.torch_refuses and phrase in str(self.actual)

    def pointwise_operands(self):
        def broadcasts(value):
            return isinstance(value, int | float) or (
                torch.is_tensor(value)
                and value.dim() <= self.actual.dim()
                and all(a in (1, b) for a, b in zip(value.shape[::-1], self.actual.shape[::-1], strict=False))
            )

        return [position for position, value in enumerate(self.args) if broadcasts(value)]

    def operand(self, position):
        """In f64, with the shape of the result."""
        return torch.as_tensor(self.args[position], dtype=torch.float64).expand(self.actual.shape)

    def __str__(self):
        def show(value):
            return f"{str(value.dtype)[6:]}{list(value.shape)}" if torch.is_tensor(value) else repr(value)

        shown = [*map(show, self.args), *(f"{key}={show(value)}" for key, value in self.kwargs.items())]
        return f"{self.name}({', '.join(shown)})"


def only(names, explains):
    return lambda call: explains(call) if call.name in names.split() else torch.tensor(False)


def numbers_alone(call):
    if call.tensors or call.we_refuse or call.name == "arange":
        return False
    if call.torch_refuses or torch.tensor(float(call.actual)) == call.expected:  # It may overflow in f32.
        return True
    return math.isclose(call.actual, call.expected.item(), rel_tol=1e-6, abs_tol=1e-6)


def cancels(call):
    """Within a few units in the last place of the terms that cancel."""
    terms = torch.stack([call.operand(i).abs() for i in call.pointwise_operands()]).clamp(min=1).prod(0)
    bound = 16 * torch.finfo(call.actual.dtype).eps * terms
    return terms.isfinite() & ((call.actual.double() - call.expected).abs() <= bound)


def is_limit(call):
    """PyTorch's formulas give NaN from the point where their steps overflow."""
    return (call.operand(-1).abs() > 1e18) & call.expected.isnan() & ~call.actual.isnan()


def has_negative_bound(call):
    is_negative = any(isinstance(value, int) and value < 0 for value in call.values)
    return torch.tensor(is_negative and call.actual.dtype == torch.uint8)


def is_edge_of_logit(call):
    return (call.operand(1) == 0) | call.operand(1).isnan()


# Each says whether it explains another shape or dtype, or a refusal by one side alone.
KINDS_OF_OUTCOME = {
    "Products of bytes": lambda call: call.name == "_int_mm" and call.torch_says("but got unsigned char"),
    "Complex numbers": lambda call: call.we_say("complex numbers are not supported"),
    "Numbers alone": numbers_alone,
    "A number for a tensor": lambda call: (
        call.name not in MATMULS
        and call.torch_says(
            "must be Tensor, not",
            "invalid combination of arguments",
            "failed to match any schema",
            "Expected a value of type 'Tensor'",
        )
    ),
    "Several dimensions of squeeze": lambda call: call.we_say("squeeze: dim is "),
    "A bias of another dtype": lambda call: (
        call.name in ("linear", "conv1d", "conv2d", "conv3d") and call.we_say("they must have one dtype")
    ),
    "Windows in more dtypes": lambda call: call.torch_says(
        '"slow_conv_dilated<>" not impl', '"max_pool1d_impl" not impl', '"avg_pool3d_out_frame" not impl'
    ),
    "Dropout": lambda call: call.we_say("there is no dropout"),
    "Batch norm in training": lambda call: call.we_say("only inference is supported"),
    "A tensordot of bools": lambda call: call.name == "tensordot" and call.we_say("not for bool"),
    "An output that overlaps an input": lambda call: call.torch_says("refer to a single memory location"),
    "Integer division by zero": lambda call: call.torch_says("ZeroDivisionError"),
    "A float scale of integers": lambda call: (
        call.name in MATMULS and call.we_say("integer tensors take an integer")
    ),
    "Narrow indices": lambda call: call.torch_says(
        "Expected dtype int32",
        "Expected dtype int64 for index",
        "Expected a long tensor",
        "types: Long, Int;",
    ),
    "A mask as an index": lambda call: call.we_say("a mask, so a size would depend"),
    "A scatter that reduces": lambda call: call.we_say("scatter: unexpected argument 'reduce'"),
    "A wider output of gather": lambda call: call.name == "gather" and call.torch_says("Expected out tensor"),
    "Empty operands": lambda call: (
        call.we_say("it is defined for") and any(0 in t.shape for t in call.tensors)
    ),
}

# Other values that equal PyTorch's result in f64, rounded to the dtype.
ROUNDED_ONCE = "Rounded once"

# Each marks the elements that it explains.
KINDS_OF_VALUE = {
    "The sign of a zero": only(
        "clamp clamp_max clamp_min clip fmax fmin log_sigmoid max maximum min minimum softshrink",
        lambda call: (call.actual == 0) & (call.expected == 0),
    ),
    "A negative bound of u8": only("clamp clamp_max clamp_min clip", has_negative_bound),
    "Cancellation": only("gelu gelu_backward logaddexp logaddexp2 logit silu_backward sinc", cancels),
    "Limits": only("gelu gelu_backward hardswish mish silu silu_backward sinc", is_limit),
    "The edges of logit_backward": only("logit_backward", is_edge_of_logit),
}

# The manual describes PyTorch 2.14. Other releases differ from it in these outcomes and values.
RELEASE = torch.__version__
OUTCOMES_OF_RELEASE = {}
VALUES_OF_RELEASE = {}
if RELEASE < "2.14":
    OUTCOMES_OF_RELEASE = {
        "addmv casts its addend": lambda call: (
            call.name == "addmv" and call.we_say("they must have one dtype")
        ),
        "ldexp takes bools": lambda call: call.name == "ldexp" and call.we_say("an integer or a float"),
        "rms_norm promotes": lambda call: (
            call.name == "rms_norm" and len({t.dtype for t in call.tensors}) > 1
        ),
        "an arange of integers truncates its bounds first": lambda call: (
            call.name == "arange"
            and any(isinstance(each, float) for each in (*call.args, *call.kwargs.values()))
        ),
        "argmax takes bools": lambda call: call.name in ("argmax", "argmin") and call.we_say("not for bool"),
        "gelu_backward fails in oneDNN": lambda call: call.torch_says("itensor_view_from_dense expects"),
        "lerp casts no weight": lambda call: call.name == "lerp" and call.torch_says("for `weight` but got"),
        "mean casts no output": lambda call: call.name == "mean" and call.torch_says("Expected out tensor"),
    }
    VALUES_OF_RELEASE = {
        "elu takes exp(x) - 1": only("celu elu selu", cancels),
        "other signs of zero": only(
            "celu elu selu scaled_dot_product_attention",
            lambda call: (call.actual == 0) & (call.expected == 0),
        ),
    }
elif RELEASE >= "2.15":
    OUTCOMES_OF_RELEASE = {
        "amax casts no output": lambda call: call.torch_says("Expected the dtype for input and out to match"),
        "a bound that bounds nothing is ignored": lambda call: (
            call.name in BOUNDED and (call.we_say("does not fit in") or call.we_say("cannot be negative"))
        ),
        "a negative upper bound of u8 is refused": lambda call: (
            call.name in BOUNDED and call.torch_says("outside the representable range of Byte")
        ),
    }
    VALUES_OF_RELEASE = {
        "the angle of -0 is pi": only(
            "angle", lambda call: (call.operand(0) == 0) & call.operand(0).signbit() & (call.actual == 0)
        ),
    }
