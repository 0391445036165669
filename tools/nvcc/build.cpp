#include <nvcc/build.hpp>
#include <nvcc/rewrite.hpp>
#include <nvcc/system.hpp>

#include <algorithm>
#include <filesystem>

namespace gridstride::detail::nvcc {
namespace {

using goal = options::goal;

arguments operator+(arguments all, const arguments& more) {
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

/// Device code is always optimised, reads arrays through vector types, and lets integers wrap.
/// CUB reuses the names of templates for members, which nvcc allows and g++ must be told to.
const arguments device_code_flags{"-O2", "-fno-strict-aliasing", "-fwrapv", "-fpermissive"};

/// What -fsanitize=gridstride stands for. cmake/Checker.cmake has the same, with the reasons.
arguments instrumentation_for(const options& chosen) {
  if (!chosen.is_checked) return {};
  const arguments common{"-fsanitize=thread,alignment", "-DGRIDSTRIDE_DETAIL_CHECKED",
                         "-U__SANITIZE_THREAD__",       "-U_FORTIFY_SOURCE",
                         "-fno-builtin-memcpy",         "-fno-builtin-memmove",
                         "-fno-builtin-memset",         "-gdwarf-4"};
  if (std::filesystem::path(chosen.compiler).filename().string().find("clang") !=
      std::string::npos) {
    return common + arguments{"-fno-sanitize-thread-func-entry-exit", "-mllvm",
                              "-tsan-distinguish-volatile", "-mllvm",
                              "-tsan-instrument-read-before-write"};
  }
  return common + arguments{"--param=tsan-instrument-func-entry-exit=0",
                            "--param=tsan-distinguish-volatile=1", "-fno-tree-sra", "-Wno-tsan"};
}

class builder {
 public:
  explicit builder(const options& chosen) : chosen_(chosen) {}

  void run() {
    const auto is_source = [](const input& one) { return one.type != input::kind::linker; };
    const auto is_file = [](const input& one) { return !one.text.starts_with('-'); };
    if (std::ranges::none_of(chosen_.inputs, is_file)) throw usage_error("no input files");
    const bool is_per_source = chosen_.wanted == goal::objects || stops_early();
    if (is_per_source && !chosen_.output.empty() &&
        std::ranges::count_if(chosen_.inputs, is_source) > 1)
      throw usage_error("-o names one file, but each source would make its own");

    arguments to_link;
    for (const input& one : chosen_.inputs) {
      if (is_file(one) && !std::filesystem::exists(one.text))
        throw usage_error("there is no file " + one.text);
      if (is_source(one)) to_link.push_back(compile(one));
      else if (is_file(one) || chosen_.wanted == goal::program) to_link.push_back(one.text);
    }
    if (chosen_.wanted == goal::program) link(to_link);
    if (chosen_.wanted == goal::archive) archive(to_link);
    // The host's linker joins the device code too, so this step has nothing to add.
    if (chosen_.wanted == goal::device_link)
      execute({chosen_.compiler, "-c", "-x", "c", "/dev/null", "-o", output_or("a_dlink.o")});
  }

 private:
  [[nodiscard]] bool stops_early() const {
    return chosen_.wanted == goal::preprocess || chosen_.wanted == goal::dependencies;
  }

  [[nodiscard]] std::string output_or(const std::filesystem::path& name) const {
    return chosen_.output.empty() ? (chosen_.output_directory / name).string() : chosen_.output;
  }

  void execute(const arguments& command) const { nvcc::run(command, chosen_.is_verbose); }

  /// Returns the object file.
  std::string compile(const input& file) {
    const std::filesystem::path name = std::filesystem::path(file.text).filename();
    const std::string own_object = std::filesystem::path(name).replace_extension(".o");
    const bool keeps_object = chosen_.wanted == goal::objects;
    target_ = keeps_object ? output_or(own_object) : own_object;
    dependencies_.clear();

    const std::string object = keeps_object ? target_ : scratch_.new_file(".o");
    if (file.type == input::kind::cuda) compile_cuda(file, object);
    else compile_host(file, object);
    write_dependencies();
    return object;
  }

  void compile_host(const input& file, const std::string& object) {
    const std::string output = stops_early() ? scratch_.new_file(".ii") : object;
    execute(front_end(file) + arguments{stops_early() ? "-E" : "-c", "-o", output});
    if (chosen_.wanted == goal::preprocess) write_file(chosen_.output, read_file(output));
  }

  void compile_cuda(const input& file, const std::string& object) {
    const std::string text = preprocess_and_rewrite(file);
    if (chosen_.wanted == goal::preprocess) write_file(chosen_.output, text);
    if (stops_early()) return;
    const std::string rewritten = scratch_.new_file(".ii");
    write_file(rewritten, text);
    execute(arguments{chosen_.compiler, chosen_.standard} + device_code_flags +
            instrumentation_for(chosen_) + chosen_.compiler_flags +
            arguments{"-c", rewritten, "-o", object});
  }

  std::string preprocess_and_rewrite(const input& file) {
    const std::string host = scratch_.new_file(".ii");
    const std::string device = scratch_.new_file(".ii");
    const arguments device_pass =
        front_end(file) + arguments{"-DGRIDSTRIDE_DETAIL_DEVICE_PASS", "-E", "-o", device};
    // Side by side. The device pass speaks only if it alone fails, so that nothing is said twice.
    process quiet_device_pass(device_pass, chosen_.is_verbose, true);
    execute(front_end(file) + arguments{"-E", "-o", host});
    if (!quiet_device_pass.succeeds()) execute(device_pass);
    const std::string text = read_file(host);
    // The first line marker gives the name by which the linker and debuggers know the file.
    return text.substr(0, text.find('\n') + 1) +
           rewrite(text, read_file(device), chosen_.rewriting);
  }

  /// The start of a command that reads a source file.
  arguments front_end(const input& file) {
    arguments command{chosen_.compiler, "-DGRIDSTRIDE_EMULATE",
                      "-DGRIDSTRIDE_DETAIL_LINKED_RUNTIME"};
    if (file.type != input::kind::c) command.push_back(chosen_.standard);
    if (file.type == input::kind::cuda) command = command + device_code_flags + cuda_macros();
    if (!chosen_.dependency_flags.empty()) {
      dependencies_.push_back(scratch_.new_file(".d"));
      command = command + chosen_.dependency_flags + arguments{"-MF", dependencies_.back()};
      if (std::ranges::count(command, "-MT") == 0) command = command + arguments{"-MQ", target_};
    }
    return command + instrumentation_for(chosen_) + chosen_.preprocessor_flags +
           chosen_.compiler_flags +
           arguments{"-x", file.type == input::kind::c ? "c" : "c++", file.text};
  }

  [[nodiscard]] arguments cuda_macros() const {
    arguments flags{"-DGRIDSTRIDE_DETAIL_ARCH=" + std::to_string(chosen_.architecture), "-include",
                    "gridstride_nvcc/prelude.hpp"};
    if (chosen_.rewriting.is_relocatable) flags.emplace_back("-D__CUDACC_RDC__");
    if (const int spacing = chosen_.rewriting.shared_spacing; spacing != 0)
      flags.push_back("-DGRIDSTRIDE_DETAIL_SHARED_SPACING=" + std::to_string(spacing));
    return flags + chosen_.cuda_macros;
  }

  /// The two passes may read different headers, so each contributes its rule.
  void write_dependencies() const {
    if (dependencies_.empty()) return;
    std::string rules = read_file(dependencies_.back());
    if (const std::string other = read_file(dependencies_.front()); other != rules) rules += other;
    std::string path = chosen_.dependency_file;
    if (path.empty() && chosen_.wanted == goal::dependencies) path = chosen_.output;
    else if (path.empty()) path = std::filesystem::path(target_).replace_extension(".d");
    write_file(path, rules);
  }

  void link(arguments objects) const {
    if (chosen_.is_checked) {
      if (chosen_.checker.empty())
        throw usage_error(
            "-fsanitize=gridstride needs the checker, which the gridstride-nvcc script builds");
      objects = objects + arguments{"-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,-u,__tsan_init",
                                    chosen_.checker, "-ldl"};
    }
    arguments command =
        arguments{chosen_.compiler} + chosen_.compiler_flags + objects +
        arguments{"-Wl,--start-group"} + chosen_.runtime +
        arguments{"-Wl,--end-group", "-lstdc++", "-lm", "-pthread", "-o", output_or("a.out")};
    if (const int spacing = chosen_.rewriting.shared_spacing; spacing != 0)
      command.push_back("-Wl,-z,max-page-size=" + std::to_string(spacing));
    execute(command);
  }

  void archive(const arguments& objects) const {
    std::filesystem::remove(output_or("a.a"));
    execute(arguments{"ar", "rcs", output_or("a.a")} + objects);
  }

  const options& chosen_;
  temporary_directory scratch_;
  // For the source that is being compiled:
  std::string target_;
  arguments dependencies_;
};

}  // namespace

void build(const options& chosen) { builder(chosen).run(); }

}  // namespace gridstride::detail::nvcc
