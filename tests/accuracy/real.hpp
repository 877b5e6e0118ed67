#pragma once

#include <mpfr.h>

namespace shapejit::accuracy {

// An MPFR number with the operators of a double, so that a reference formula is written once for both.
class Real {
 public:
  // Enough that a formula may cancel an f64's worth of bits and keep as many.
  static constexpr mpfr_prec_t kBits = 127;

  Real(double value = 0) {
    mpfr_init2(value_, kBits);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Real(const Real& other) : Real() { mpfr_set(value_, other.value_, MPFR_RNDN); }
  Real& operator=(const Real&) = delete;
  ~Real() { mpfr_clear(value_); }

  long double to_long_double() const { return mpfr_get_ld(value_, MPFR_RNDN); }

  Real apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) const {
    Real result;
    function(result.value_, value_, MPFR_RNDN);
    return result;
  }

  Real apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t), const Real& other) const {
    Real result;
    function(result.value_, value_, other.value_, MPFR_RNDN);
    return result;
  }

  friend Real operator+(const Real& a, const Real& b) { return a.apply(mpfr_add, b); }
  friend Real operator-(const Real& a, const Real& b) { return a.apply(mpfr_sub, b); }
  friend Real operator*(const Real& a, const Real& b) { return a.apply(mpfr_mul, b); }
  friend Real operator/(const Real& a, const Real& b) { return a.apply(mpfr_div, b); }
  friend Real operator-(const Real& a) { return a.apply(mpfr_neg); }
  friend bool operator<(const Real& a, const Real& b) { return mpfr_less_p(a.value_, b.value_) != 0; }
  friend bool operator==(const Real& a, const Real& b) { return mpfr_equal_p(a.value_, b.value_) != 0; }

  friend Real exp(const Real& x) { return x.apply(mpfr_exp); }
  friend Real exp2(const Real& x) { return x.apply(mpfr_exp2); }
  friend Real log(const Real& x) { return x.apply(mpfr_log); }
  friend Real log1p(const Real& x) { return x.apply(mpfr_log1p); }
  friend Real sqrt(const Real& x) { return x.apply(mpfr_sqrt); }
  friend Real sin(const Real& x) { return x.apply(mpfr_sin); }
  friend Real atan(const Real& x) { return x.apply(mpfr_atan); }
  friend Real tanh(const Real& x) { return x.apply(mpfr_tanh); }
  friend Real erfc(const Real& x) { return x.apply(mpfr_erfc); }
  friend Real rint(const Real& x) { return x.apply(mpfr_rint); }

 private:
  mpfr_t value_;
};

}  // namespace shapejit::accuracy
