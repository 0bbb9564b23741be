//! Stand-ins for the system's headers, which NVRTC cannot read. Sources that nvcc builds include them freely.
//!
//! NVRTC has the functions built in, so these have only types and constants.

/// What these have is either built in, or of use only to the host's functions.
const WITHOUT_CONTENTS: &str = "algorithm assert.h cassert chrono cstddef cstdio cstring ctime device_functions.h \
    device_launch_parameters.h fstream iomanip iostream map memory memory.h numeric random sstream stdbool.h stddef.h \
    stdexcept stdio.h string string.h sys/time.h time.h unistd.h vector";
const ONLY_THE_NAMESPACE: &str = "namespace std {}\n";

const INTEGERS: &str = "#pragma once
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::uint8_t; using ::int16_t; using ::uint16_t; using ::int32_t; using ::uint32_t;
using ::int64_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t; using ::size_t;
}
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807L
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX
";

const LIMITS: &str = "#pragma once
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SHRT_MAX 32767
#define INT_MAX 2147483647
#define LONG_MAX 9223372036854775807L
#define LLONG_MAX 9223372036854775807LL
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define SHRT_MIN (-SHRT_MAX - 1)
#define INT_MIN (-INT_MAX - 1)
#define LONG_MIN (-LONG_MAX - 1)
#define LLONG_MIN (-LLONG_MAX - 1)
#define UCHAR_MAX 255
#define USHRT_MAX 65535
#define UINT_MAX 4294967295U
#define ULONG_MAX 18446744073709551615UL
#define ULLONG_MAX 18446744073709551615ULL
";

const FLOATS: &str = "#pragma once
#define FLT_MAX 3.40282347e+38F
#define FLT_MIN 1.17549435e-38F
#define FLT_EPSILON 1.19209290e-7F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
";

const MATHEMATICS: &str = "#pragma once
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
namespace std {
using ::abs; using ::fabs; using ::sqrt; using ::cbrt; using ::pow; using ::exp; using ::exp2; using ::log; using ::log2;
using ::log10; using ::sin; using ::cos; using ::tan; using ::asin; using ::acos; using ::atan; using ::atan2;
using ::sinh; using ::cosh; using ::tanh; using ::erf; using ::floor; using ::ceil; using ::round; using ::trunc;
using ::fmod; using ::fmin; using ::fmax; using ::fma; using ::hypot; using ::isnan; using ::isinf; using ::isfinite;
}
";

const SHORT_NAMES: &str = "#pragma once
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
";

const TOOLKIT: &str = "#include <limits.h>\n#include <math.h>\n#include <stdlib.h>\n";

const WITH_CONTENTS: [(&str, &str); 14] = [
    ("cfloat", "#include <float.h>\n"),
    ("climits", "#include <limits.h>\n"),
    ("cmath", "#include <math.h>\n"),
    ("cstdint", "#include <stdint.h>\n"),
    ("cstdlib", "#include <stdlib.h>\n"),
    ("cuda.h", "#include <stdint.h>\n#include <cuda_runtime.h>\n"),
    ("cuda_runtime.h", TOOLKIT),
    ("cuda_runtime_api.h", "#include <cuda_runtime.h>\n"),
    ("float.h", FLOATS),
    ("inttypes.h", "#include <stdint.h>\n"),
    ("limits.h", LIMITS),
    ("math.h", MATHEMATICS),
    ("stdint.h", INTEGERS),
    ("stdlib.h", SHORT_NAMES),
];

/// Each name, with its text.
pub(super) fn stand_ins() -> Vec<(&'static str, &'static str)> {
    WITHOUT_CONTENTS.split(' ').map(|name| (name, ONLY_THE_NAMESPACE)).chain(WITH_CONTENTS).collect()
}

/// With nvcc, a source has what this header has without including it.
pub(super) const IMPLIED_BY_NVCC: &str = "cuda.h";

pub(super) fn is_implied_by_nvcc(name: &str) -> bool {
    let has_it = |header: &str| header.split([' ', ';']).any(|word| word == name);
    [INTEGERS, LIMITS, MATHEMATICS, SHORT_NAMES].into_iter().any(has_it)
}
