#include <nvcc/merge.hpp>
#include <nvcc/rewrite.hpp>

#include <set>

namespace gridstride::detail::nvcc {
namespace {

using kind = declaration::kind;

/// Whether the declaration that has `__forceinline__` at `i` is already inline.
bool is_inline_anyway(const source& code, std::size_t i) {
  for (std::size_t j = i - 1; code[j].is_word(); --j) {
    if (code[j].is_any({"inline", "__inline__", "__inline", "__forceinline__"})) return true;
  }
  for (std::size_t j = i + 1; code[j].is_word(); ++j) {
    if (code[j].is_any({"inline", "__inline__", "__inline"})) return true;
  }
  return false;
}

bool is_nvcc_pragma(std::string_view directive) {
  constexpr std::string_view pragma = "#pragma ";
  if (!directive.starts_with(pragma)) return false;
  directive.remove_prefix(pragma.size());
  return directive.starts_with("unroll") || directive.starts_with("nounroll") ||
         directive.starts_with("nv_") || directive.starts_with("diag_") ||
         directive.starts_with("hd_warning_disable");
}

std::string aligned_to(const std::string& bytes) {
  return " __attribute__((aligned(" + bytes + "))) ";
}

/// Gives CUDA's qualifiers and pragmas, which the preprocessor has left in place, their meaning.
void rewrite_qualifiers(editor& edits, rewrite_options options) {
  const source& code = edits.code;
  std::string shared = " thread_local ";
  if (options.shared_spacing != 0) shared += aligned_to(std::to_string(options.shared_spacing));
  const std::string managed =
      aligned_to("::gridstride::detail::emulator::observer::managed_alignment");

  for (std::size_t i = 0; i < code.size(); ++i) {
    const token& one = code[i];
    if (one.type == token::kind::directive && is_nvcc_pragma(one.text)) edits.replace(i, "");
    if (!one.text.starts_with("__")) continue;
    if (one.is_any({"__host__", "__device__", "__global__", "__constant__", "__managed__"})) {
      edits.replace(i, std::string(one.text.size(), ' '));
      if (one == "__managed__" && options.is_checked)
        edits.insert_after(skip_attributes(code, i + 1) - 1, managed);
    } else if (one == "__forceinline__") {
      edits.replace(i, is_inline_anyway(code, i) ? "" : "inline");
    } else if (one == "__shared__") {
      edits.replace(i, "");
      edits.insert_after(skip_attributes(code, i + 1) - 1, shared);  // `alignas` must come first
    } else if (one == launch_bounds && code[i + 1] == "(") {
      edits.erase({i, code.next(i + 1)});
    } else if (one.is_any({"__cluster_dims__", "__block_size__"})) {
      throw source_error(
          one, "the emulator has no clusters, so it cannot honour " + std::string(one.text));
    }
  }
}

/// With the policy `thrust::device`, Thrust's CPU back end works on device memory from the host,
/// though the program may never include the header that would tell the runtime so.
bool names_thrust_device(const source& code) {
  bool is_namespace_used = false;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].is_system) continue;
    if (code[i] == "using" && code[i + 1] == "namespace" && code[i + 2] == "thrust")
      is_namespace_used = true;
    if (code[i] != "device") continue;
    if (code[i - 2] == "thrust" && code[i - 1] == "::") return true;
    if (is_namespace_used && code[i - 1] == "(" && code[i + 1] == ",") return true;
  }
  return false;
}

class declaration_rewriter {
 public:
  declaration_rewriter(editor& edits, rewrite_options options)
      : edits_(edits), code_(edits.code), options_(options), dynamic_shared_(edits) {}

  void rewrite_scope(const std::vector<declaration>& members, const std::string& scope,
                     bool is_class) {
    for (const declaration& one : members) {
      if (one.type == kind::scope) {
        rewrite_scope(one.members, scope + name_of_namespace(one.head()), false);
      } else if (one.type == kind::type) {
        rewrite_scope(one.members, scope, true);
      } else if (one.type == kind::function && space_of(code_, one.head()).device) {
        rewrite_device_code(one.head(), one.body);
        if (code_.has(one.head(), {"__global__"})) rewrite_kernel(edits_, one, scope);
      } else if (redeclares_built_in(one.all)) {
        edits_.erase(one.all);
      } else if (!dynamic_shared_.rewrite_global(one.all, scope)) {
        for (const device_lambda& lambda : device_lambdas(code_, one.all))
          rewrite_device_code(lambda.head, lambda.body);
        if (one.type == kind::other && !is_class) keep_variable_to_file(one.all);
      }
    }
  }

 private:
  void rewrite_device_code(range head, range body) {
    // nvcc never shows such code to the host compiler, whose warnings may be errors.
    if (!space_of(code_, head).host) edits_.silence({head.first, body.last});
    insert_yields(edits_, head, body);
    rewrite_inline_ptx(edits_, body);
    if (options_.watches_races) hide_shared_construction(edits_, body);
    dynamic_shared_.rewrite_function(head, body);
  }

  /// As cuRAND does in the host pass.
  [[nodiscard]] bool redeclares_built_in(range one) const {
    return code_[one.first] == "extern" &&
           code_[one.last - 2].is_any({"threadIdx", "blockIdx", "blockDim", "gridDim"});
  }

  /// As "a::b::", or nothing for an unnamed namespace or an `extern "C"` block.
  [[nodiscard]] std::string name_of_namespace(range head) const {
    std::string name;
    std::size_t i = code_.find(head, {"namespace"});
    while ((i = skip_attributes(code_, i + 1)) < head.last) {
      if (code_[i].is_word() && code_[i] != "inline") name += std::string(code_[i].text) + "::";
    }
    return name;
  }

  /// Without relocatable device code, each file has its own copy of a device variable.
  void keep_variable_to_file(range one) {
    if (options_.is_relocatable || !code_.has(one, {"__device__", "__constant__", "__shared__"}))
      return;
    const std::size_t name = find_name(code_, one);
    if (name == one.last || code_[name + 1] == "(" || code_[name - 1].is_any({"::", "operator"}))
      return;
    if (code_.has(one, {"extern"})) extern_variables_.insert(code_[name].text);
    if (!code_.has(one, {"static", "inline", "template", "typedef", "using", "__managed__"}) &&
        !extern_variables_.contains(code_[name].text))
      edits_.insert_before(skip_attributes(code_, one.first), "static __attribute__((unused)) ");
  }

  editor& edits_;
  const source& code_;
  rewrite_options options_;
  dynamic_shared_arrays dynamic_shared_;
  std::set<std::string_view> extern_variables_;
};

}  // namespace

std::string rewrite(std::string_view host, std::string_view device, rewrite_options options) {
  inclusions files;
  const source code = merge_passes(source(tokenize(host, files)), source(tokenize(device, files)));
  editor edits(code);
  rewrite_qualifiers(edits, options);
  declaration_rewriter(edits, options).rewrite_scope(outline(code), "::", false);
  rewrite_launches(edits);
  if (!names_thrust_device(code)) return edits.write();
  return edits.write() + "\nstatic const bool __gridstride_admits = " + support +
         "admit_host_memory();\n";
}

}  // namespace gridstride::detail::nvcc
