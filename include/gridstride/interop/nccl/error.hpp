// The exception for a failure in NCCL.
#pragma once

#include <gridstride/core/error.hpp>

#include <nccl.h>

#include <string>

namespace gridstride::nccl {

/// An NCCL call or transfer failed.
class error : public gridstride::error {
 public:
  error(ncclResult_t code, const std::string& message) : gridstride::error(message), code_(code) {}
  [[nodiscard]] ncclResult_t code() const noexcept { return code_; }

 private:
  ncclResult_t code_;
};

}  // namespace gridstride::nccl
