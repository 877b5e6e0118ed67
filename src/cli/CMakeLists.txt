# Everything here uses the public interface alone.
shapejit_include_root(include_root src/cli)

# The operand syntax, which the benchmarks share.
add_library(shapejit_operands STATIC EXCLUDE_FROM_ALL operand_syntax.cpp operand_values.cpp)
shapejit_compile_options(shapejit_operands)
shapejit_unity_build(shapejit_operands)
target_include_directories(shapejit_operands PUBLIC ${include_root})
target_link_libraries(shapejit_operands PUBLIC shapejit::shapejit)
