#pragma once

#include <shapejit/export.h>

#include <stdexcept>

namespace shapejit {

/// What every refused call throws. A refused call has written nothing.
class SHAPEJIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For an index that is out of range. If the call itself computed that index, its outputs hold any values.
class SHAPEJIT_API IndexError : public Error {
 public:
  using Error::Error;
};

}  // namespace shapejit
