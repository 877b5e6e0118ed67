// Views of Eigen's types, judged by Eigen's own indexing.
#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <Eigen/Core>

#include <vector>

namespace shapejit {
namespace {

template <class Matrix>
void expect_same_elements(const Matrix& matrix) {
  const View view(matrix);
  constexpr bool kIsVector = Matrix::IsVectorAtCompileTime;
  ASSERT_EQ(view.shape(), kIsVector ? Dims({matrix.size()}) : Dims({matrix.rows(), matrix.cols()}));
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j)
      EXPECT_EQ(view.at<double>(kIsVector ? Dims({i + j}) : Dims({i, j})), matrix(i, j));
  }
}

TEST(EigenViews, ShowEveryKindOfStorage) {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Random(5, 4);
  Eigen::Matrix<float, 3, 4, Eigen::RowMajor> row_major = Eigen::Matrix<float, 3, 4>::Random();
  Eigen::ArrayXi array = Eigen::ArrayXi::LinSpaced(4, 1, 4);
  expect_same_elements(matrix);
  expect_same_elements(row_major);
  expect_same_elements(array);
  expect_same_elements(matrix.transpose());
  expect_same_elements(matrix.block(1, 1, 3, 2));
  expect_same_elements(matrix.row(2));
  expect_same_elements(matrix.col(3));
  expect_same_elements(matrix.diagonal());
  expect_same_elements(row_major.col(1));
  expect_same_elements(Eigen::Ref<const Eigen::MatrixXd>(matrix.topRows(2)));
  expect_same_elements(Eigen::Map<Eigen::Matrix2d, 0, Eigen::Stride<7, 3>>(matrix.data()));
  static_assert(!std::constructible_from<View, decltype(matrix + matrix)>);
}

TEST(EigenViews, AreWritableUnlessConst) {
  Eigen::Matrix3f matrix = Eigen::Matrix3f::Zero();
  View(matrix.row(1)).fill_(2);
  EXPECT_EQ(matrix.rowwise().sum(), Eigen::Vector3f(0, 6, 0));
  EXPECT_FALSE(View(std::as_const(matrix)).writable());
  EXPECT_FALSE(View(Eigen::Map<const Eigen::Matrix3f>(matrix.data())).writable());
}

TEST(EigenViews, OfAVectorOfMatricesAreABatch) {
  std::vector<Eigen::Matrix<double, 3, 2>> matrices(7);
  std::vector<Eigen::Vector2d> vectors(7);
  for (auto& each : matrices) each.setRandom();
  for (auto& each : vectors) each.setRandom();
  std::vector<Eigen::Vector3d> products(7);
  matmul_out(View(products).unsqueeze(-1), View(matrices), View(std::as_const(vectors)).unsqueeze(-1));
  for (int i = 0; i < 7; ++i) EXPECT_TRUE(products[i].isApprox(matrices[i] * vectors[i]));
  matrices.clear();
  EXPECT_EQ(View(matrices).shape(), Dims({0, 3, 2}));
}

}  // namespace
}  // namespace shapejit
