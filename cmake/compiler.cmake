# Neither back end fuses multiplies with adds, so that they round alike. The maths flags only give up
# errno and floating-point traps, which lets loops with square roots and conditions vectorise.
set(cxx_options -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
set(cuda_options --expt-relaxed-constexpr --fmad=false -lineinfo
                 -Xptxas=--warn-on-spills,--warning-as-error  # a kernel that spills registers fails the build
                 -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(BRAGGD_WERROR)
  list(APPEND cxx_options -Werror)
  list(APPEND cuda_options --Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")

add_link_options(LINKER:-z,relro,-z,now)

if(BRAGGD_SANITIZE)
  add_compile_options(-fsanitize=${BRAGGD_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${BRAGGD_SANITIZE})
endif()

# Writes a file in the build folder that includes all the others.
function(unite name)
  list(TRANSFORM ARGN REPLACE "(.+)" "#include \"\\1\"" OUTPUT_VARIABLE lines)
  list(JOIN lines "\n" text)
  file(CONFIGURE OUTPUT ${name} CONTENT "${text}\n")
endfunction()
