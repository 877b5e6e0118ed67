# The programs of c/ and cpp/, with the library built inside their project.
cmake_minimum_required(VERSION 3.22)
project(embedding LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(shapejit GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(shapejit)

foreach(language c cpp)
  add_executable(${language}_consumer ../${language}/main.${language})
  target_link_libraries(${language}_consumer PRIVATE shapejit::shapejit)
endforeach()
