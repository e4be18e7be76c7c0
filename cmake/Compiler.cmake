set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# The two math flags let sqrt and comparisons vectorise; neither changes a computed value.
add_compile_options(
  -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wundef -Wwrite-strings -Wpointer-arith -Wvla -Wfloat-conversion -Wimplicit-fallthrough)
# `omp simd` is a hint, and Clang would warn of each loop for which it does not take it.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
# GCC would note a change of 2011 in how wide vectors are passed, which only static functions do here.
add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-psabi>)
if(OCKHAM_WERROR)
  add_compile_options(-Werror)
endif()
if(OCKHAM_SANITIZE)
  add_compile_options(-fsanitize=${OCKHAM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OCKHAM_SANITIZE})
endif()
if(OCKHAM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Files named *_isa.c are compiled once for each instruction set; see src/kernel/isa.h.
set(OCKHAM_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND OCKHAM_ISAS avx2 avx512)
endif()
set(OCKHAM_FLAGS_baseline "")
set(OCKHAM_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -ffp-contract=fast)
set(OCKHAM_FLAGS_avx512 ${OCKHAM_FLAGS_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl
                        -mprefer-vector-width=512)
