#include <nvcc/options.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <utility>

namespace gridstride::detail::nvcc {
namespace {

using names = std::initializer_list<std::string_view>;
using goal = options::goal;

/// That of the emulated device. Code can also be compiled for 7.5, which is nvcc's default.
constexpr int newest_architecture = 800;
constexpr int red_zone_spacing = 16384;

arguments split(const std::string& text, const char* separators) {
  arguments parts;
  for (std::size_t first = 0, last = 0;
       (first = text.find_first_not_of(separators, last)) != std::string::npos;) {
    last = text.find_first_of(separators, first);
    parts.push_back(text.substr(first, last - first));
  }
  return parts;
}

/// Walks along a command line.
class cursor {
 public:
  explicit cursor(const arguments& given) : given_(given) {}

  [[nodiscard]] bool at_end() const { return at_ == given_.size(); }
  [[nodiscard]] const std::string& peek() const { return given_[at_]; }
  const std::string& take() { return given_[at_++]; }

  /// Takes a flag that has no value.
  bool flag(names spellings) {
    if (std::ranges::find(spellings, peek()) == spellings.end()) return false;
    name = take();
    return true;
  }

  /// Takes `-name value`, `-name=value` or, for a name of one letter, `-Nvalue`.
  bool option(names spellings) {
    for (const std::string_view one : spellings) {
      if (!peek().starts_with(one)) continue;
      const std::string rest = peek().substr(one.size());
      if (!rest.empty() && rest[0] != '=' && one.size() != 2) continue;
      name = one;
      ++at_;
      if (rest.empty() && at_end()) throw usage_error(name + " needs a value");
      value = rest.empty() ? take() : rest.substr(rest[0] == '=' ? 1 : 0);
      return true;
    }
    return false;
  }

  std::string name;
  std::string value;

 private:
  const arguments& given_;
  std::size_t at_ = 0;
};

void note_sanitizers(options& chosen) {
  if (chosen.is_checked) {
    const auto is_sanitizer = [](const std::string& flag) {
      return flag.starts_with("-fsanitize=");
    };
    if (std::ranges::any_of(chosen.compiler_flags, is_sanitizer))
      throw usage_error("-fsanitize=gridstride cannot be combined with another sanitizer");
    chosen.compiler_flags.insert(chosen.compiler_flags.begin(), "-g");
  }
  // CMake passes the flags that -fsanitize=gridstride stands for, and this macro is among them.
  if (chosen.is_checked ||
      std::ranges::count(chosen.preprocessor_flags, "GRIDSTRIDE_DETAIL_CHECKED") != 0) {
    chosen.rewriting.is_checked = true;
    chosen.rewriting.shared_spacing = red_zone_spacing;
  }
  for (const std::string& flag : arguments(chosen.compiler_flags)) {
    if (!flag.starts_with("-fsanitize=")) continue;
    if (flag.find("address") != std::string::npos)
      chosen.rewriting.shared_spacing = red_zone_spacing;
    if (flag.find("thread") != std::string::npos) chosen.rewriting.watches_races = true;
    // Thrust binds references to null. Reading through one still crashes.
    if (flag.find("undefined") != std::string::npos)
      chosen.compiler_flags.emplace_back("-fno-sanitize=null");
  }
}

class nvcc_parser {
 public:
  explicit nvcc_parser(const arguments& given) : line_(given) {}

  options run() {
    while (!line_.at_end()) {
      // Last come the names of one letter, with which many of the others begin.
      if (!line_.peek().starts_with('-')) add_file(line_.take());
      else if (!(read_goal() || read_target() || read_device_flag() || read_dependency_flag() ||
                 read_host_flag() || read_one_letter_option()))
        unknown_.push_back(line_.take());
    }
    if (!unknown_.empty() && !forwards_unknown_) throw usage_error("unknown flag " + unknown_[0]);
    chosen_.compiler_flags.insert(chosen_.compiler_flags.end(), unknown_.begin(), unknown_.end());
    for (input& one : chosen_.inputs) {
      if (one.type != input::kind::linker) one.type = language_.value_or(one.type);
    }
    note_sanitizers(chosen_);
    return std::move(chosen_);
  }

 private:
  void add_file(const std::string& path) {
    const token suffix{std::string_view(path).substr(std::min(path.rfind('.'), path.size()))};
    input::kind type = input::kind::linker;
    if (suffix == ".cu") type = input::kind::cuda;
    else if (suffix.is_any({".cpp", ".cc", ".cxx", ".C"})) type = input::kind::cpp;
    else if (suffix == ".c") type = input::kind::c;
    else if (!suffix.is_any({".o", ".obj", ".a", ".so"}) && path.find(".so.") == std::string::npos)
      type = language_ ? *language_
                       : throw usage_error("cannot tell what kind of file " + path + " is");
    chosen_.inputs.push_back({path, type});
  }

  bool read_goal() {
    if (line_.flag({"-c", "--compile", "-dw", "--device-w"})) chosen_.wanted = goal::objects;
    else if (line_.flag({"-lib", "--lib"})) chosen_.wanted = goal::archive;
    else if (line_.flag({"-dlink", "--device-link"})) chosen_.wanted = goal::device_link;
    else if (line_.flag({"-E", "--preprocess"})) chosen_.wanted = goal::preprocess;
    else if (line_.flag({"-V", "--version"})) chosen_.wanted = goal::version;
    else if (line_.flag({"-h", "--help"})) chosen_.wanted = goal::help;
    else if (line_.flag({"-link", "--link"})) chosen_.wanted = goal::program;
    else if (line_.flag({"-v", "--verbose"})) chosen_.is_verbose = true;
    else if (line_.option({"-odir", "--output-directory"})) chosen_.output_directory = line_.value;
    else if (line_.flag({"-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-optix-ir"}))
      throw usage_error("cannot honour " + line_.name + ", since no code is made for a GPU");
    else return false;
    return true;
  }

  bool read_target() {
    if (line_.option({"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
      note_architecture();
    } else if (line_.flag({"-dc", "--device-c"})) {
      chosen_.wanted = goal::objects;
      chosen_.rewriting.is_relocatable = true;
    } else if (line_.option({"-rdc", "--relocatable-device-code"})) {
      chosen_.rewriting.is_relocatable = line_.value == "true";
    } else if (line_.option({"-default-stream", "--default-stream"})) {
      if (line_.value == "per-thread") define_for_cuda("CUDA_API_PER_THREAD_DEFAULT_STREAM");
    } else {
      return line_.option({"-code", "--gpu-code"});
    }
    return true;
  }

  void note_architecture() {
    const std::string& text = line_.value;
    const std::size_t digit = text.find_first_of("0123456789");
    if (digit == std::string::npos && text != "native" && !text.starts_with("all"))
      throw usage_error(line_.name + " " + text + " names no architecture");
    const long asked = digit == std::string::npos ? newest_architecture / 10
                                                  : std::strtol(&text[digit], nullptr, 10);
    if (asked != 75) chosen_.architecture = newest_architecture;
    if (asked < 75 || asked >= 90)
      cannot_honour(line_.name + " " + text, "__CUDA_ARCH__ is 800 in the emulator");
  }

  bool read_device_flag() {
    if (line_.flag({"-extended-lambda", "--extended-lambda", "-expt-extended-lambda",
                    "--expt-extended-lambda"})) {
      define_for_cuda("__CUDACC_EXTENDED_LAMBDA__");
    } else if (line_.flag({"-expt-relaxed-constexpr", "--expt-relaxed-constexpr"})) {
      define_for_cuda("__CUDACC_RELAXED_CONSTEXPR__");
    } else if (line_.flag({"-G", "--device-debug"})) {
      chosen_.compiler_flags.insert(chosen_.compiler_flags.begin(), {"-g", "-O0"});
    } else if (line_.flag({"-lineinfo", "--generate-line-info"})) {
      chosen_.compiler_flags.insert(chosen_.compiler_flags.begin(), "-g1");
    } else if (line_.flag({"-use_fast_math", "--use_fast_math"}) ||
               line_.option({"-ftz", "--ftz", "-prec-div", "--prec-div", "-prec-sqrt",
                             "--prec-sqrt", "-fmad", "--fmad"})) {
      cannot_honour(line_.name, "the emulator rounds each operation as IEEE 754 says");
    } else if (line_.option({"-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options",
                             "-maxrregcount", "--maxrregcount"}) ||
               line_.flag({"-res-usage", "--resource-usage"})) {
      cannot_honour(line_.name, "no code is made for a GPU");
    } else {
      // These change only how nvcc itself works, or what it says.
      return line_.option({"-Xcudafe", "-Xfatbin", "-diag-suppress", "--diag-suppress", "--threads",
                           "-split-compile", "--split-compile", "-cudart", "--cudart", "-Werror",
                           "--Werror", "-dopt", "--dopt", "--machine", "--keep-dir"}) ||
             line_.flag({"-m64", "-dlto", "--dlink-time-opt", "-restrict", "--restrict", "-keep",
                         "--keep", "-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets",
                         "-allow-unsupported-compiler", "--allow-unsupported-compiler",
                         "-extra-device-vectorization", "--extra-device-vectorization", "-Wreorder",
                         "-src-in-ptx", "--source-in-ptx", "--display-error-number"});
    }
    return true;
  }

  bool read_dependency_flag() {
    arguments& flags = chosen_.dependency_flags;
    if (line_.flag({"-M", "-MM", "--generate-dependencies"})) {
      chosen_.wanted = goal::dependencies;
      flags.emplace_back(line_.name == "-MM" ? "-MMD" : "-MD");
    } else if (line_.flag({"-MD", "--generate-dependencies-with-compile"})) {
      flags.emplace_back("-MD");
    } else if (line_.flag({"-MMD", "-MP"})) {
      flags.push_back(line_.name);
    } else if (line_.option({"-MT", "--dependency-target-name"})) {
      flags.insert(flags.end(), {"-MT", line_.value});
    } else if (line_.option({"-MF", "--dependency-output"})) {
      chosen_.dependency_file = line_.value;
    } else {
      return false;
    }
    return true;
  }

  bool read_host_flag() {
    arguments& flags = chosen_.compiler_flags;
    if (line_.option({"-ccbin", "--compiler-bindir"})) {
      chosen_.compiler = line_.value + (std::filesystem::is_directory(line_.value) ? "/g++" : "");
    } else if (line_.option({"-std", "--std"})) {
      // The built-ins need C++17, which takes nearly all older code.
      const bool is_older =
          line_.value.ends_with("03") || line_.value.ends_with("11") || line_.value.ends_with("14");
      if (is_older) cannot_honour("-std=" + line_.value, "the emulator needs C++17 or later");
      else chosen_.standard = "-std=" + line_.value;
    } else if (line_.option({"-Xcompiler", "--compiler-options"})) {
      for (const std::string& one : split(line_.value, ", \"")) flags.push_back(one);
    } else if (line_.option({"-Xlinker", "--linker-options"})) {
      for (const std::string& one : split(line_.value, ", \"")) link("-Wl," + one);
    } else if (line_.option({"-isystem", "--system-include"})) {
      add_each("-isystem", chosen_.preprocessor_flags);
    } else if (line_.option({"-include", "--pre-include"})) {
      add_each("-include", chosen_.preprocessor_flags);
    } else if (line_.option({"-fsanitize"})) {
      for (const std::string& name : split(line_.value, ",")) {
        if (name == "gridstride") chosen_.is_checked = true;
        else flags.insert(flags.end(), {"-fsanitize=" + name, "-fno-sanitize-recover=all", "-g"});
      }
    } else if (line_.option({"--emulator-checker"})) {
      chosen_.checker = line_.value;
    } else if (line_.option({"--emulator-runtime"})) {
      chosen_.runtime.push_back(line_.value);
    } else if (line_.flag({"-g", "--debug"})) {
      flags.emplace_back("-g");
    } else if (line_.flag({"-w", "--disable-warnings"})) {
      flags.emplace_back("-w");
    } else if (line_.flag({"-pg", "-Wno-deprecated-declarations"})) {
      flags.push_back(line_.name);
    } else if (line_.flag({"-shared", "--shared"})) {
      link("-shared");
    } else if (line_.flag(
                   {"-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler"})) {
      forwards_unknown_ = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_one_letter_option() {
    if (line_.option({"-o", "--output-file"})) chosen_.output = line_.value;
    else if (line_.option({"-I", "--include-path"})) add_each("-I", chosen_.preprocessor_flags);
    else if (line_.option({"-D", "--define-macro"})) define(line_.value);
    else if (line_.option({"-U", "--undefine-macro"})) add_each("-U", chosen_.preprocessor_flags);
    else if (line_.option({"-O", "--optimize"}))
      chosen_.compiler_flags.push_back("-O" + line_.value);
    else if (line_.option({"-L", "--library-path"})) link("-L" + line_.value);
    else if (line_.option({"-l", "--library"})) link_libraries();
    else if (line_.option({"-x", "--x"})) note_language();
    else return line_.option({"-t"});
    return true;
  }

  void note_language() {
    if (line_.value == "cu") language_ = input::kind::cuda;
    else if (line_.value == "c++") language_ = input::kind::cpp;
    else if (line_.value == "c") language_ = input::kind::c;
    else throw usage_error("-x takes c, c++ or cu, not " + line_.value);
  }

  void link_libraries() {
    for (const std::string& name : split(line_.value, ",")) {
      const token library{std::string_view(name).substr(0, name.rfind("_static"))};
      if (library.is_any({"cudart", "cudadevrt", "cublas", "culibos"})) continue;
      if (library.is_any({"cuda", "cublasLt", "cudnn", "cufft", "curand", "cusolver", "cusparse",
                          "nccl", "nvrtc", "nvidia-ml"}))
        cannot_honour("-l" + name, "that library needs a GPU");
      else link("-l" + name);
    }
  }

  void add_each(const char* flag, arguments& to) const {
    for (const std::string& one : split(line_.value, ",")) to.insert(to.end(), {flag, one});
  }

  void define(const std::string& macro) { chosen_.preprocessor_flags.push_back("-D" + macro); }
  void define_for_cuda(const std::string& macro) { chosen_.cuda_macros.push_back("-D" + macro); }
  void link(const std::string& flag) { chosen_.inputs.push_back({flag, input::kind::linker}); }

  void cannot_honour(const std::string& flag, const char* reason) {
    const std::string warning = "ignoring " + flag + ": " + reason;
    if (std::ranges::count(chosen_.warnings, warning) == 0) chosen_.warnings.push_back(warning);
  }

  cursor line_;
  options chosen_;
  std::optional<input::kind> language_;
  arguments unknown_;
  bool forwards_unknown_ = false;
};

}  // namespace

options parse_nvcc_options(const arguments& given) { return nvcc_parser(given).run(); }

options parse_host_options(const arguments& given) {
  options chosen;
  chosen.wanted = goal::objects;
  chosen.architecture = newest_architecture;
  chosen.rewriting.is_relocatable = true;
  chosen.cuda_macros = {"-D__CUDACC_EXTENDED_LAMBDA__"};
  cursor line(given);
  if (line.at_end()) throw usage_error("--launch needs a compiler's command line");
  chosen.compiler = line.take();
  while (!line.at_end()) {
    if (line.option({"-o"})) chosen.output = line.value;
    else if (line.option({"-MF"})) chosen.dependency_file = line.value;
    else if (line.option({"-MT"}))
      chosen.dependency_flags.insert(chosen.dependency_flags.end(), {"-MT", line.value});
    else if (line.flag({"-MD", "-MMD"})) chosen.dependency_flags.push_back(line.name);
    else if (line.option({"-std"})) chosen.standard = "-std=" + line.value;
    else if (line.option({"-I", "-D", "-U", "-isystem", "-include"}))
      chosen.preprocessor_flags.insert(chosen.preprocessor_flags.end(), {line.name, line.value});
    else if (line.peek().ends_with(".cu.cpp"))
      chosen.inputs.push_back({line.take(), input::kind::cuda});
    else if (!line.flag({"-c"})) chosen.compiler_flags.push_back(line.take());
  }
  note_sanitizers(chosen);
  return chosen;
}

}  // namespace gridstride::detail::nvcc
