//! The names that OpenCL C and its common extensions define, after chapter 6 of the OpenCL C specification.

use std::collections::HashSet;
use std::sync::LazyLock;

const KEYWORDS: &str = "asm break case continue default do else enum for goto if return sizeof struct switch typeof \
    union vec_step while true false";
const QUALIFIERS: &str = "auto const constant extern generic global inline kernel local pipe private read_only \
    read_write register restrict static typedef volatile write_only";
const OTHER_TYPES: &str = "void bool _Bool signed unsigned size_t ptrdiff_t intptr_t uintptr_t sampler_t event_t \
    queue_t ndrange_t clk_event_t reserve_id_t cl_mem_fence_flags memory_order memory_scope image1d_t image1d_array_t \
    image1d_buffer_t image2d_t image2d_array_t image2d_depth_t image2d_array_depth_t image3d_t atomic_int atomic_uint \
    atomic_long atomic_ulong atomic_float atomic_double atomic_flag";
const FUNCTIONS: &str = "abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh \
    atanpi barrier bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees distance dot enqueue_kernel \
    erf erfc exp exp10 exp2 expm1 fabs fast_distance fast_length fast_normalize fdim floor fma fmax fmin fmod fract \
    frexp hadd hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan \
    isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r log log10 log1p log2 logb mad mad24 mad_hi \
    mad_sat max maxmag mem_fence min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pow pown powr \
    prefetch printf radians read_mem_fence remainder remquo rhadd rint rootn rotate round rsqrt select shuffle \
    shuffle2 sign signbit sin sincos sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma to_global to_local \
    to_private trunc upsample wait_group_events write_mem_fence get_work_dim get_num_groups get_group_id get_fence \
    get_num_sub_groups get_max_sub_group_size";
const FUNCTION_PREFIXES: &str = "amd_ arm_ as_ async_work_group_ atom_ atomic_ convert_ get_enqueued_ get_global_ \
    get_image_ get_local_ get_sub_group_ half_ intel_ native_ read_image sub_group_ vload vstore work_group_ \
    write_image";
const CONSTANTS: &str = "MAXFLOAT HUGE_VAL HUGE_VALF INFINITY NAN NULL CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN \
    UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX";
const CONSTANT_PREFIXES: &str = "__ CL_VERSION_ CLK_ cl_ cles_ FLT_ DBL_ FP_FAST_ FP_ILOGB memory_order_ memory_scope_";
/// Each is defined after `M_`, and also with `_F` or `_H` behind it.
const MATHEMATICAL: &str = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";
/// Each is defined after `HALF_`.
const HALF_LIMITS: &str = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP RADIX MAX MIN EPSILON";

fn set_of(list: &'static str) -> HashSet<&'static str> {
    list.split(' ').collect()
}

pub(super) fn is_keyword(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| set_of(KEYWORDS));
    SET.contains(word)
}

/// Whether the word stands beside a type without being one, with or without underscores around it.
pub(super) fn is_qualifier(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| set_of(QUALIFIERS));
    SET.contains(word.strip_prefix("__").map_or(word, |bare| bare.trim_end_matches("__")))
}

/// The types that a model has no name for.
pub(super) fn other_types() -> impl Iterator<Item = &'static str> {
    OTHER_TYPES.split(' ')
}

pub(super) fn is_function(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| set_of(FUNCTIONS));
    SET.contains(word) || FUNCTION_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
}

/// Whether a compiler defines the name, or keeps it for itself.
pub(super) fn is_constant(word: &str) -> bool {
    let is_in = |list: &str, name: &str| list.split(' ').any(|own| own == name);
    let without_precision = word.trim_end_matches("_F").trim_end_matches("_H");
    is_in(CONSTANTS, word)
        || CONSTANT_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
        || without_precision.strip_prefix("M_").is_some_and(|name| is_in(MATHEMATICAL, name))
        || word.strip_prefix("HALF_").is_some_and(|name| is_in(HALF_LIMITS, name))
}
