#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

using enum MatmulRow::Form;

constexpr MatmulRow kWindowRows[] = {
    {"conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], SymInt[1] padding=[0], "
     "SymInt[1] dilation=[1], SymInt groups=1) -> Tensor\n"
     "conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], str "
     "padding=\"valid\", SymInt[1] dilation=[1], SymInt groups=1) -> Tensor",
     "The convolution of `input` with filters that slide along its last dimension.", 1, kAnyRank,
     kConvolution},
    {"conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], SymInt[2] padding=[0, "
     "0], SymInt[2] dilation=[1, 1], SymInt groups=1) -> Tensor\n"
     "conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], str "
     "padding=\"valid\", SymInt[2] dilation=[1, 1], SymInt groups=1) -> Tensor",
     "The convolution of `input` with filters that slide along its last two dimensions.", 2, kAnyRank,
     kConvolution},
    {"conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, 1], SymInt[3] "
     "padding=[0, 0, 0], SymInt[3] dilation=[1, 1, 1], SymInt groups=1) -> Tensor\n"
     "conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, 1], str "
     "padding=\"valid\", SymInt[3] dilation=[1, 1, 1], SymInt groups=1) -> Tensor",
     "The convolution of `input` with filters that slide along its last three dimensions.", 3, kAnyRank,
     kConvolution},
    {"max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], int[1] dilation=[1], "
     "bool ceil_mode=False) -> Tensor",
     "The `maximum` of each window along the last dimension.", 1, kAnyRank, kMaxPool},
    {"max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, "
     "bool ceil_mode=False) -> Tensor",
     "The `maximum` of each window along the last two dimensions.", 2, kAnyRank, kMaxPool},
    {"max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, "
     "bool ceil_mode=False) -> Tensor",
     "The `maximum` of each window along the last three dimensions.", 3, kAnyRank, kMaxPool},
    {"avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], bool "
     "ceil_mode=False, bool count_include_pad=True) -> Tensor",
     "The mean of each window along the last dimension.", 1, kAnyRank, kAveragePool},
    {"avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, "
     "bool count_include_pad=True, int? divisor_override=None) -> Tensor",
     "The mean of each window along the last two dimensions.", 2, kAnyRank, kAveragePool},
    {"avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, "
     "bool count_include_pad=True, int? divisor_override=None) -> Tensor",
     "The mean of each window along the last three dimensions.", 3, kAnyRank, kAveragePool},
};

}  // namespace

std::span<const MatmulRow> window_rows() { return kWindowRows; }

}  // namespace shapejit::ops
