# Defines the target datacenter::datacenter. Paths are relative, so the prefix can be moved.
if(NOT TARGET datacenter::datacenter)
  get_filename_component(_datacenter_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(datacenter::datacenter SHARED IMPORTED)
  set_target_properties(datacenter::datacenter PROPERTIES
    IMPORTED_LOCATION "${_datacenter_prefix}/lib/libdatacenter.so.1"
    IMPORTED_SONAME libdatacenter.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_datacenter_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_LIBRARIES -pthread)
  unset(_datacenter_prefix)
endif()
