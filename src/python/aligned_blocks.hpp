#pragma once

#include <cstddef>

// malloc, calloc, realloc and free, for blocks that start on a cache line.
namespace shapejit::python {

void* allocate_block(std::size_t bytes);
void* allocate_zeroed_block(std::size_t bytes);
void* resize_block(void* block, std::size_t bytes);
void free_block(void* block);

}  // namespace shapejit::python
