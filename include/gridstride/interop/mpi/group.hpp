// MPI's header, and the exception for a failed MPI call.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/error.hpp>

// The C++ bindings left the standard, and would need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#endif
#include <mpi.h>

#include <string>

namespace gridstride::mpi {

/// An MPI call failed.
class error : public gridstride::error {
 public:
  error(int code, const std::string& message) : gridstride::error(message), code_(code) {}
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace gridstride::mpi
