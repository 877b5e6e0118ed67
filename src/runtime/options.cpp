#include "runtime/options.hpp"

#include <shapejit/error.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <limits>

#include "ir/lasting.hpp"
#include "ops/suggestion.hpp"
#include "runtime/cache/epoch.hpp"
#include "runtime/locks.hpp"
#include "runtime/per_thread.hpp"
#include "runtime/report/log.hpp"
#include "runtime/report/trace.hpp"
#include "text/names.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::int64_t kMaxCacheMb = std::int64_t{1} << 30;  // so that the budget in bytes cannot overflow
constexpr std::string_view kDefaultDumpFolder = "shapejit-dumps";
constexpr std::string_view kDefaultTraceFile = "shapejit-trace.json";

using text::trim;

constinit std::atomic<int> published_threads{0};

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return ops::same_but_for_style(text, word); });
}

bool means_on(std::string_view text) {
  return is_among(text, {"1", "on", "true", "yes", "y", "enable", "enabled"});
}
bool means_off(std::string_view text) {
  return is_among(text, {"0", "off", "false", "no", "n", "none", "disable", "disabled"});
}
bool means_default(std::string_view text) { return text.empty() || is_among(text, {"default", "auto"}); }

template <class T>
T parse_integer(std::string_view text, T largest) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < 0 || value > largest) {
    throw Error(fmt::format("must be a whole number from 0 to {}", largest));
  }
  return value;
}

std::string parse_path(std::string_view text, std::string_view for_on) {
  if (means_off(text)) return "";
  return std::string(means_on(text) ? for_on : text);
}

int parse_verbosity(std::string_view text) {
  if (means_off(text)) return 0;
  return means_on(text) ? 1 : parse_integer(text, 2);
}

std::int64_t parse_megabytes(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view unit = trim(text.substr(digits.size()));
  if (is_among(unit, {"G", "GB", "GiB"})) return parse_integer(digits, kMaxCacheMb / 1024) * 1024;
  return parse_integer(is_among(unit, {"M", "MB", "MiB"}) ? digits : text, kMaxCacheMb);
}

x86::Isa parse_isa(std::string_view text) {
  for (const x86::Isa isa : {x86::Isa::kAvx512, x86::Isa::kAvx2, x86::Isa::kNone}) {
    if (ops::same_but_for_style(text, isa_name(isa))) return isa;
  }
  throw Error("must be avx512, avx2 or none");
}

constexpr std::array<std::string_view, 3> kProfileNames{"none", "perfmap", "jitdump"};

code::ProfileFormat parse_profile(std::string_view text) {
  if (means_off(text)) return code::ProfileFormat::kNone;
  for (std::size_t i = 0; i < kProfileNames.size(); ++i) {
    if (ops::same_but_for_style(text, kProfileNames[i])) return static_cast<code::ProfileFormat>(i);
  }
  throw Error("must be perfmap, jitdump or none");
}

struct Option {
  std::string_view name;
  const char* variable;
  void (*parse)(Options&, std::string_view);
  std::string (*print)(const Options&);
};

constexpr auto kOptions = std::to_array<Option>({
    {"dump", "SHAPEJIT_DUMP",
     [](Options& o, std::string_view text) { o.dump = parse_path(text, kDefaultDumpFolder); },
     [](const Options& o) { return o.dump; }},
    {"verbose", "SHAPEJIT_VERBOSE",
     [](Options& o, std::string_view text) { o.verbose = parse_verbosity(text); },
     [](const Options& o) { return fmt::to_string(o.verbose); }},
    {"max_isa", "SHAPEJIT_MAX_ISA", [](Options& o, std::string_view text) { o.max_isa = parse_isa(text); },
     [](const Options& o) { return std::string(isa_name(o.max_isa)); }},
    {"num_threads", "SHAPEJIT_NUM_THREADS",
     [](Options& o, std::string_view text) {
       o.num_threads = parse_integer(text, std::numeric_limits<int>::max());
     },
     [](const Options& o) { return fmt::to_string(o.num_threads); }},
    {"cache_mb", "SHAPEJIT_CACHE_MB",
     [](Options& o, std::string_view text) { o.cache_mb = parse_megabytes(text); },
     [](const Options& o) { return fmt::to_string(o.cache_mb); }},
    {"profile", "SHAPEJIT_PROFILE",
     [](Options& o, std::string_view text) { o.profile = parse_profile(text); },
     [](const Options& o) { return std::string(kProfileNames[static_cast<std::size_t>(o.profile)]); }},
    {"trace", "SHAPEJIT_TRACE",
     [](Options& o, std::string_view text) { o.trace = parse_path(text, kDefaultTraceFile); },
     [](const Options& o) { return o.trace; }},
});

const Option& find_option(std::string_view name) {
  for (const Option& option : kOptions) {
    if (is_among(trim(name), {option.name, option.variable})) return option;
  }
  std::array<std::string_view, kOptions.size()> known;
  std::ranges::transform(kOptions, known.begin(), &Option::name);
  throw Error(fmt::format("there is no option '{}'; the options are {}", name, fmt::join(known, ", ")));
}

// `spelling` is what the user called the option.
void assign(Options& options, const Option& option, std::string_view spelling, std::string_view value) {
  value = trim(value);
  try {
    option.parse(options, means_default(value) ? option.print(Options{}) : std::string(value));
  } catch (const Error& error) {
    throw Error(fmt::format("{} {}, not '{}'", spelling, error.what(), value));
  }
}

// Tells those who do not read the options when they run.
void publish(const Options& changed) {
  published_threads.store(changed.num_threads, std::memory_order_relaxed);
  trace_to(changed.trace);
}

// Guarded by locks().options.
Options& shared_options() {
  return lasting([] {
    Options read = read_environment();
    publish(read);
    return read;
  });
}

struct ThreadCopy {
  Options options;
  std::uint64_t epoch = 0;
};

}  // namespace

std::string_view isa_name(x86::Isa isa) {
  constexpr std::array kNames{"none", "avx2", "avx512"};
  return kNames[static_cast<std::size_t>(isa)];
}

Options read_environment() {
  Options options;
  for (const Option& option : kOptions) {
    const char* const value = secure_getenv(option.variable);
    if (value == nullptr) continue;
    try {
      assign(options, option, option.variable, value);
    } catch (const Error& error) {
      log_line(std::string(error.what()) + "; it is ignored");
    }
  }
  return options;
}

const Options& options() {
  ThreadCopy& copy = PerThread<ThreadCopy>::get();
  const std::uint64_t current = epoch.load(std::memory_order_acquire);
  if (copy.epoch != current) {
    const std::lock_guard lock(locks().options);
    copy.options = shared_options();
    copy.epoch = current;
  }
  return copy.options;
}

int thread_option() { return published_threads.load(std::memory_order_relaxed); }

void set_option(std::string_view name, std::string_view value) {
  const Option& option = find_option(name);
  const std::lock_guard lock(locks().options);
  assign(shared_options(), option, option.name, value);
  ++epoch;
  publish(shared_options());
}

std::string get_option(std::string_view name) { return find_option(name).print(options()); }

std::vector<std::pair<std::string, std::string>> list_options() {
  std::vector<std::pair<std::string, std::string>> list;
  for (const Option& option : kOptions) list.emplace_back(option.variable, option.print(options()));
  return list;
}

void set_overrides(const Overrides& overrides) {
  const std::lock_guard lock(locks().options);
  shared_options().overrides = overrides;
  ++epoch;
}

}  // namespace shapejit::runtime
