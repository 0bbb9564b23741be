//! The names in the header that an OpenCL compiler reads before the source.
//!
//! A `-D` option comes before that header, and a `#define` in the source after it. So only the option can break the
//! header, or lose to one of its macros. The names are those of OpenCL C's built-in functions and macros, and the
//! others in Clang's and PoCL's headers that a parameter might plausibly have.

const FAMILIES: &str = "
    CL_ CLK_ DBL_ FLT_ HALF_ LLVM_ POCL_ SPIR_ __ as_ async_work_group_ atom_ atomic_ cl_ convert_ get_ half_ intel_
    memory_order memory_scope native_ read_image sub_group_ vload vstore write_image work_group_all work_group_any
    work_group_barrier work_group_broadcast work_group_reduce_ work_group_scan_";

const FUNCTIONS: &str = "
    abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh atanpi barrier
    bit_reverse bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees distance dot erf erfc exp
    exp10 exp2 expm1 fabs fast_distance fast_length fast_normalize fdim floor fma fmax fmin fmod fract frexp hadd hypot
    ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan isnormal isnotequal
    isordered isunordered ldexp length lgamma lgamma_r log log10 log1p log2 logb mad mad24 mad_hi mad_sat max maxmag
    mem_fence min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pow pown powr prefetch printf radians
    read_mem_fence remainder remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign signbit sin sincos
    sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma trunc upsample wait_group_events write_mem_fence";

const MACROS: &str = "
    CHAR_BIT CHAR_MAX CHAR_MIN FP_ILOGB0 FP_ILOGBNAN HUGE_VAL HUGE_VALF INFINITY INTTYPE INT_MAX INT_MIN LONG_MAX
    LONG_MIN MAXFLOAT MAX_WORK_DIM M_1_PI M_1_PI_F M_2_PI M_2_PI_F M_2_SQRTPI M_2_SQRTPI_F M_E M_E_F M_LN10 M_LN10_F
    M_LN2 M_LN2_F M_LOG10E M_LOG10E_F M_LOG2E M_LOG2E_F M_PI M_PI_2 M_PI_2_F M_PI_4 M_PI_4_F M_PI_F M_SQRT1_2
    M_SQRT1_2_F M_SQRT2 M_SQRT2_F NAN NULL SCHAR_MAX SCHAR_MIN SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULONG_MAX USHRT_MAX";

/// The parameters of the built-in functions, the fields of structs, and attributes.
const OTHERS: &str = "
    a b c cmp convergent coord cur data delta direction e event flags format globalWorkOffset globalWorkSize image
    image_size index localWorkSize local_id mask next overloadable p p0 p1 predicate prev ptr pure src src0 src1 src2 st
    state v val value workDimension x";

pub fn is_a_drivers_name(name: &str) -> bool {
    let mut whole_names = [FUNCTIONS, MACROS, OTHERS].into_iter().flat_map(str::split_whitespace);
    whole_names.any(|known| known == name) || FAMILIES.split_whitespace().any(|start| name.starts_with(start))
}
