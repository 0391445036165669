#include <nvcc/merge.hpp>
#include <nvcc/outline.hpp>

#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <utility>

namespace gridstride::detail::nvcc {
namespace {

using kind = declaration::kind;

constexpr std::size_t unpaired = ~std::size_t{0};

/// The declarations of one scope in one pass.
struct side {
  side(const source& tokens, const std::vector<declaration>& members)
      : code(tokens), all(members), partner(all.size(), unpaired), is_done(all.size()) {}

  [[nodiscard]] bool at_end() const { return at == all.size(); }
  [[nodiscard]] const token& start_of(std::size_t i) const { return code[all[i].all.first]; }

  void finish(std::size_t i) {
    is_done[i] = true;
    while (!at_end() && is_done[at]) ++at;
  }

  const source& code;
  const std::vector<declaration>& all;
  std::vector<std::size_t> partner;
  std::vector<bool> is_done;
  std::size_t at = 0;  // the first that is not done
};

/// Pairs, in order, the declarations that have one name and file, and one line if `by_line`.
void pair_up(side& host, side& device, bool by_line) {
  using key = std::tuple<int, std::string_view, std::string_view, kind>;
  const auto key_of = [&](const side& pass, std::size_t i) -> key {
    const declaration& one = pass.all[i];
    const token& start = pass.start_of(i);
    const std::size_t name = find_name(pass.code, one.head());
    const bool is_named = name < one.head().last;
    // The branches of an `#if` may reopen one namespace for different purposes.
    const bool needs_line = by_line || !is_named || one.type == kind::scope;
    return {needs_line ? start.line : 0, is_named ? pass.code[name].text : start.text,
            start.file->name, one.type == kind::function ? kind::other : one.type};
  };
  std::map<key, std::deque<std::size_t>> waiting;
  for (std::size_t i = 0; i < host.all.size(); ++i) {
    if (host.partner[i] == unpaired) waiting[key_of(host, i)].push_back(i);
  }
  for (std::size_t i = 0; i < device.all.size() && !waiting.empty(); ++i) {
    if (device.partner[i] != unpaired) continue;
    const auto found = waiting.find(key_of(device, i));
    if (found == waiting.end() || found->second.empty()) continue;
    device.partner[i] = found->second.front();
    host.partner[device.partner[i]] = i;
    found->second.pop_front();
  }
}

class merger {
 public:
  merger(const source& host, const source& device) : host_(host), device_(device) {}

  source run() {
    const std::vector<declaration> of_host = outline(host_);
    const std::vector<declaration> of_device = outline(device_);
    index(host_, of_host, "", &twins::host);
    index(device_, of_device, "", &twins::device);
    merge_scope(of_host, of_device);
    return source(std::move(out_));
  }

 private:
  /// One declaration as each pass has it. They may take it from different headers or scopes.
  struct twins {
    const declaration* host = nullptr;
    const declaration* device = nullptr;
    bool is_declared = false;
  };

  void index(const source& code, const std::vector<declaration>& members, const std::string& scope,
             const declaration* twins::*pass) {
    for (const declaration& one : members) {
      const token& start = code[one.all.first];
      if (start.type == token::kind::directive) continue;
      std::string signature = scope;
      if (one.type != kind::scope || start != "extern") {  // `extern "C"` is no scope for names
        for (std::size_t i = one.all.first; i < one.head().last; ++i) signature += code[i].text;
      }
      if (one.type == kind::type) signature += start.file->name + std::to_string(start.line);
      if (one.type == kind::scope) index(code, one.members, signature, pass);
      else (twins_of_[&one] = &twins_by_signature_[signature])->*pass = &one;
    }
  }

  /// Copies a declaration that has no partner in its scope.
  void copy_alone(const source& code, const declaration& one) {
    const bool is_host = &code == &host_;
    const auto found = twins_of_.find(&one);
    twins* const both = found != twins_of_.end() ? found->second : nullptr;
    const bool is_in_both = both != nullptr && both->host != nullptr && both->device != nullptr;
    if (is_in_both && one.type != kind::function && std::exchange(both->is_declared, true)) return;
    if (is_in_both && one.type == kind::function) {
      // Only at the later of the two is everything declared that the bodies use.
      if (std::exchange(both->is_declared, true)) return merge(*both->host, *both->device);
      copy(code, one.head());
      add(";");
    } else if (one.type == kind::scope || one.type == kind::type) {
      copy(code, {one.all.first, one.inside().first});
      for (const declaration& member : one.members) copy_alone(code, member);
      copy(code, {one.inside().last, one.all.last});
    } else if (!is_host || one.type != kind::function || space_of(code, one.head()).host ||
               code.has(one.head(), {"__global__"})) {
      // What that leaves out is for other GPUs, such as a fallback under `#if __CUDA_ARCH__ < 600`.
      copy(code, one.all);
    }
  }

  void merge_scope(const std::vector<declaration>& of_host,
                   const std::vector<declaration>& of_device) {
    side host(host_, of_host);
    side device(device_, of_device);
    pair_up(host, device, true);
    pair_up(host, device, false);
    while (!host.at_end() || !device.at_end()) {
      if (!device.at_end() && device.partner[device.at] == unpaired) {
        copy_alone(device_, of_device[device.at]);
        device.finish(device.at);
      } else if (host.partner[host.at] == unpaired) {
        copy_alone(host_, of_host[host.at]);
        host.finish(host.at);
      } else {
        // If the orders differ, one pass has included a header earlier. Its code needs that header.
        const bool host_leads =
            host.start_of(host.at).file->depth > device.start_of(device.at).file->depth;
        const std::size_t h = host_leads ? host.at : device.partner[device.at];
        const std::size_t d = host.partner[h];
        merge(of_host[h], of_device[d]);
        host.finish(h);
        device.finish(d);
      }
    }
  }

  void merge(const declaration& host, const declaration& device) {
    if (host.type != device.type || device.type == kind::other || are_equal(host.all, device.all)) {
      copy(device_, device.all);
      return;
    }
    if (device.type == kind::function) {
      merge_function(host, device);
      return;
    }
    copy(device_, {device.all.first, device.inside().first});
    merge_scope(host.members, device.members);
    copy(device_, {device.inside().last, device.all.last});
  }

  void merge_function(const declaration& host, const declaration& device) {
    const execution_space space{space_of(host_, host.head()).host,
                                space_of(device_, device.head()).device};
    if (space.device) copy(device_, device.head());
    else copy(host_, host.head());
    merge_bodies(space, host.body, device.body);
    copy(device_, {device.body.last, device.all.last});
  }

  void merge_bodies(execution_space space, range host, range device) {
    if (!space.host || are_equal(host, device)) {
      copy(device_, device);
    } else if (!space.device) {
      merge_lambdas(host, device);
    } else {
      add("{");
      add("if (::gridstride::detail::nvcc::is_device_call())");
      copy(device_, device);
      add("else");
      const std::size_t first = out_.size();
      copy(host_, host);
      for (std::size_t i = first; i < out_.size(); ++i) {
        if (out_[i].is_word()) out_[i].type = token::kind::host_word;
      }
      add("}");
    }
  }

  /// nvcc requires both passes to see the same extended lambdas in a host function.
  void merge_lambdas(range host, range device) {
    const std::vector<device_lambda> of_host = device_lambdas(host_, host);
    const std::vector<device_lambda> of_device = device_lambdas(device_, device);
    for (std::size_t i = 0; i < of_host.size() && i < of_device.size(); ++i) {
      copy(host_, {host.first, of_host[i].body.first});
      merge_bodies(space_of(host_, of_host[i].head), of_host[i].body, of_device[i].body);
      host.first = of_host[i].body.last;
    }
    copy(host_, host);
  }

  [[nodiscard]] bool are_equal(range host, range device) const {
    if (host.last - host.first != device.last - device.first) return false;
    for (; !host.empty(); ++host.first, ++device.first) {
      if (host_[host.first].text != device_[device.first].text) return false;
    }
    return true;
  }

  void copy(const source& from, range tokens) {
    const std::size_t first = out_.size();
    for (std::size_t i = tokens.first; i < tokens.last; ++i) out_.push_back(from[i]);
    // It may have a new neighbour.
    if (!tokens.empty() && out_[first].spaces == 0 && out_[first].is_word()) out_[first].spaces = 1;
  }

  void add(std::string_view text) {
    token added = out_.back();
    added.text = text;
    added.type = token::kind::punctuation;
    added.spaces = 1;
    out_.push_back(added);
  }

  const source& host_;
  const source& device_;
  std::map<std::string, twins> twins_by_signature_;
  std::map<const declaration*, twins*> twins_of_;
  std::vector<token> out_;
};

}  // namespace

source merge_passes(const source& host, const source& device) { return merger(host, device).run(); }

}  // namespace gridstride::detail::nvcc
