# How libshapejit is linked and installed, and how find_package and pkg-config find it again.
include(CMakePackageConfigHelpers)

# A downloaded oneTBB is installed in this folder of the library's, where it takes the place of no other.
set(private_folder shapejit)

# The pool's threads and thread-local destructors outlive dlclose, so the code is never unmapped: -z nodelete.
if(BUILD_SHARED_LIBS)
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(shapejit PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  # Before 1.0 a minor release may change the binary interface.
  set_target_properties(shapejit PROPERTIES VERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports}
                                            SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_property(TARGET shapejit APPEND PROPERTY INSTALL_RPATH $ORIGIN/${private_folder})
else()
  target_link_options(shapejit INTERFACE LINKER:-z,nodelete)
  # A project that enables only C links without the C++ runtime.
  target_link_libraries(shapejit INTERFACE $<$<LINK_LANGUAGE:C>:stdc++> $<$<LINK_LANGUAGE:C>:m>)
  set(pc_libraries "-lstdc++ -lm -pthread -Wl,-z,nodelete")
  if(SHAPEJIT_FETCHED_TBB)
    string(PREPEND pc_libraries "\${pcfiledir}/../${private_folder}/$<TARGET_FILE_NAME:tbb> -ldl ")
  else()
    set(pc_requires tbb)
  endif()
  if(Zydis_FOUND)
    string(PREPEND pc_libraries "-lZydis -lZycore ")
  endif()
endif()

# A wheel holds the Python module alone.
if(SKBUILD)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shapejit)
install(TARGETS shapejit EXPORT shapejit-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/shapejit TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/licenses/fmt.txt ${PROJECT_SOURCE_DIR}/licenses/nlohmann_json.txt
              ${PROJECT_SOURCE_DIR}/licenses/xbyak.txt
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)
if(SHAPEJIT_FETCHED_TBB)
  install(TARGETS tbb EXPORT shapejit-targets DESTINATION ${CMAKE_INSTALL_LIBDIR}/${private_folder})
  install(FILES ${PROJECT_SOURCE_DIR}/licenses/onetbb.txt DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)
endif()
install(EXPORT shapejit-targets NAMESPACE shapejit:: DESTINATION ${package_folder})

configure_file(${CMAKE_CURRENT_LIST_DIR}/shapejit-config.cmake.in shapejit-config.cmake @ONLY)
# Source code for an earlier minor release still compiles. Binaries are told apart by the SONAME.
write_basic_package_version_file(shapejit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/shapejit-config.cmake ${PROJECT_BINARY_DIR}/shapejit-config-version.cmake
        DESTINATION ${package_folder})

# Its paths are relative, so that the prefix can move.
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pc_folder} OUTPUT_VARIABLE pc_includes)
configure_file(${CMAKE_CURRENT_LIST_DIR}/shapejit.pc.in shapejit.pc.in @ONLY)
file(GENERATE OUTPUT shapejit.pc INPUT ${PROJECT_BINARY_DIR}/shapejit.pc.in)
install(FILES ${PROJECT_BINARY_DIR}/shapejit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
