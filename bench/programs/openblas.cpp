// Its batch interface is left out: in 0.3.34, cblas_sgemm_batch_strided crashes on small matrices.

#include <sstream>
#include <string>

#include "harness/program.hpp"
#include "programs/cblas_methods.hpp"

namespace shapejit::bench {

std::string describe_library() {
  std::istringstream configuration(openblas_get_config());
  std::string name;
  std::string version;
  configuration >> name >> version;
  return version + " (" + openblas_get_corename() + ")";
}

Methods prepare(const Job& job, Arena& arena) {
  return prepare_product(job, arena, cblas_methods<float>, cblas_methods<double>);
}

}  // namespace shapejit::bench
