#pragma once

#include <shapejit/export.h>

#include <stdexcept>

namespace shapejit {

/// What every refused call throws. A refused call has written nothing.
class SHAPEJIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shapejit
