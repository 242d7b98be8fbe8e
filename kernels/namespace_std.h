/* Stands in for <cmath>, <cstddef> and <cstdint>. */
#ifndef SUMAC_KERNELS_NAMESPACE_STD_H
#define SUMAC_KERNELS_NAMESPACE_STD_H

#if SUMAC_GPU
namespace std {
using ::abs, ::fabs, ::fmin, ::fmax, ::fma, ::fmod, ::copysign, ::floor, ::ceil, ::round, ::trunc;
using ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p, ::pow, ::sqrt, ::cbrt, ::hypot, ::erf, ::erfc;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::size_t;
using ::isfinite, ::isinf, ::isnan;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh, ::asinh, ::acosh, ::atanh;
} // namespace std
#elif defined(__cplusplus)
#include <cmath>
#include <cstddef>
#include <cstdint>
#endif

#endif
