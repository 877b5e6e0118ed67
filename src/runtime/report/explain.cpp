#include "runtime/report/explain.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>

#include "code/disassembly.hpp"
#include "ir/formatting.hpp"
#include "plan/stages.hpp"
#include "runtime/compile.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/options.hpp"

namespace shapejit::runtime {
namespace {

std::string indented(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    result.append(line.empty() ? "" : "  ").append(line).append("\n");
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return result;
}

std::string explain_call(const Signature& signature, const graph::Schedule& schedule) {
  const Definition& definition = *signature.definition;
  std::string text;
  for (std::size_t i = 0; i < signature.operands.size(); ++i) {
    const bool is_scalar = i < definition.input_count() && definition.graph().inputs()[i].is_scalar;
    const ops::Layout& layout = signature.operands[i];
    text += definition.operand_name(i) + ": ";
    text +=
        is_scalar ? std::string(name_of(layout.dtype)) + " scalar, read at run time" : layout_text(layout);
    if (std::ranges::count(signature.packed_inputs, static_cast<int>(i), &graph::PackedInput::input) != 0)
      text += ", packed";
    text += std::ranges::count(signature.zero_scales, static_cast<int>(i)) != 0 ? ", and zero\n" : "\n";
  }
  const plan::TemporaryPlaces places = plan::place_temporaries(schedule, signature.operands.size());
  for (std::size_t i = 0; i < schedule.temporaries.size(); ++i) {
    const bool is_local = std::ranges::any_of(schedule.runs, [&](const graph::BlockRun& run) {
      return std::ranges::count(run.locals, static_cast<int>(places.first_buffer + i)) > 0;
    });
    text += fmt::format("temporary {}: {}, at byte {} of {}{}\n", i, layout_text(schedule.temporaries[i]),
                        places.offsets[i], is_local ? places.local_bytes : places.bytes,
                        is_local ? " in each thread, for one block" : "");
  }
  const plan::Machine& machine = signature.machine;
  text += fmt::format("target: {}, with caches of {}, {} and {} KB\n", isa_name(machine.target.isa),
                      machine.l1_bytes / 1024, machine.l2_bytes / 1024, machine.l3_bytes / 1024);
  return definition.text() + "\n" + indented(text);
}

std::string explain_time(double nanoseconds) { return fmt::format("{:.1f} us", nanoseconds / 1000); }

std::string explain_choices(const graph::Schedule& schedule) {
  if (schedule.choices.empty()) return "";
  std::string text = "\nvalues that are needed more than once, with estimated costs:\n";
  for (const graph::Choice& choice : schedule.choices | std::views::reverse) {
    text += fmt::format(
        "  {} of {} elements, each needed {:.1f} times, is {}: repeating it costs {}, and storing it {}\n",
        choice.operator_name, choice.elements, choice.repeats, choice.is_stored ? "stored" : "repeated",
        explain_time(choice.repeating), explain_time(choice.storing));
  }
  return text;
}

// The stages of a shorter last block have the numbers of those that they repeat.
std::vector<std::size_t> number_stages(const graph::Schedule& schedule) {
  std::vector<std::size_t> numbers;
  const auto count_up_to = [&](std::size_t end, std::size_t next) {
    while (numbers.size() < end) numbers.push_back(next++);
  };
  const auto next = [&] { return numbers.empty() ? 1 : numbers.back() + 1; };
  for (const graph::BlockRun& run : schedule.runs) {
    count_up_to(run.first + run.stages, next());
    count_up_to(run.end(), numbers[run.first]);
  }
  count_up_to(schedule.stages.size(), next());
  return numbers;
}

// What is to be said of a run before one of the stages.
std::string explain_runs(const graph::Schedule& schedule, std::size_t stage, std::size_t number) {
  for (const graph::BlockRun& run : schedule.runs) {
    const std::size_t last = number + run.stages - 1;
    if (stage == run.first + run.stages && run.has_rest())
      return fmt::format("\nstages {} to {} again, for a last block of {}\n", number, last,
                         run.extent % run.block);
    if (stage != run.first) continue;
    return fmt::format(
        "\nstages {} to {} run block by block, on {} of {} indices at a time: that costs about {}, and "
        "running each whole {}\n",
        number, last, run.block, run.extent, explain_time(run.in_blocks), explain_time(run.whole));
  }
  return "";
}

std::string explain_boundary(const Signature& signature, const graph::Stage& stage) {
  std::set<std::size_t> buffers;
  for (const graph::Access& output : stage.writes) buffers.insert(output.buffer);
  const std::size_t operands = signature.operands.size();
  std::vector<std::string> names;
  for (const std::size_t buffer : buffers)
    names.push_back(buffer < operands ? signature.definition->operand_name(buffer)
                                      : fmt::format("temporary {}", buffer - operands));
  return fmt::format("it writes {}, and ends here because {}", fmt::join(names, ", "), stage.boundary);
}

std::string explain_routine(const Routine& routine) {
  const std::string kernel = indented(routine.description()->explain()) + "\n";
  if (routine.code().empty())
    return fmt::format("{}  no machine code: the interpreter runs this kernel, because {}\n", kernel,
                       routine.obstacle());
  return fmt::format("{}  machine code: {} bytes of constants, then {} of instructions\n{}", kernel,
                     routine.entry_offset(), routine.code().size() - routine.entry_offset(),
                     indented(indented(code::disassemble(routine.code(), routine.entry_offset()))));
}

std::string explain_extents(const graph::Stage& stage) {
  const std::span kept = stage.result_extents();
  if (!std::holds_alternative<graph::Product>(stage.body)) return fmt::format("{}", kept);
  return fmt::format("{}, summing over {}", kept, std::span(stage.extents).subspan(kept.size()));
}

}  // namespace

std::string explain(const Plan& plan) {
  const DefaultFloatMode float_mode;
  const Signature& signature = plan.signature();
  const graph::Schedule schedule = schedule_of(signature);
  std::vector<plan::Loops> loops = loops_of(schedule);
  mark_changes(loops, plan.changes());

  std::string page = explain_call(signature, schedule);
  if (plan.is_general())
    page += "\nThis function's shapes keep changing, so its kernels serve many of them.\n";
  if (schedule.stages.empty()) page += "\nEvery result is empty, so nothing runs.\n";
  page += explain_choices(schedule);
  const std::vector<std::size_t> numbers = number_stages(schedule);
  auto routine = plan.pipeline().routines().begin();
  std::set<const Routine*> explained;
  for (std::size_t i = 0; const graph::Stage& stage : schedule.stages) {
    page += explain_runs(schedule, i, numbers[i]);
    const plan::StagePlan planned =
        plan::plan_stage(stage, loops[i], {.machine = signature.machine, .explains = true});
    page += fmt::format("\nstage {} of {}: {} over {}\n{}", numbers[i++], numbers.back(), stage.label,
                        explain_extents(stage), indented(planned.explanation));
    if (loops.size() > 1 && !stage.boundary.empty()) page += indented(explain_boundary(signature, stage));
    for (const plan::StagePlan::Step& step : planned.steps) {
      for (const kernels::SharedDescription& kernel : step.launch.kernels) {
        const bool is_new = explained.insert(routine->get()).second;
        page += fmt::format("\nkernel {}{}", kernel->name(),
                            is_new ? "\n" + explain_routine(**routine) : ", as above\n");
        ++routine;
      }
    }
  }
  return page;
}

}  // namespace shapejit::runtime
