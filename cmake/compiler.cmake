# Neither back end fuses multiplies with adds, so that they round alike. The maths flags only give up
# errno and floating-point traps, which lets loops with square roots and conditions vectorise.
set(cxx_options -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
set(cuda_options --expt-relaxed-constexpr --fmad=false -lineinfo
                 -Xptxas=--warn-on-spills -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(BRAGGD_WERROR)
  list(APPEND cxx_options -Werror)
  list(APPEND cuda_options --Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
