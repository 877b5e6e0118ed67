#include "runtime/report/explain.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>

#include "code/disassembly.hpp"
#include "ir/formatting.hpp"
#include "plan/buffers.hpp"
#include "runtime/compile.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/options.hpp"
#include "runtime/report/summary.hpp"
#include "runtime/report/table.hpp"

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
    text += is_scalar ? std::string(name_of(layout.dtype)) + " scalar, read at run time"
                      : signature.spelling_of(i);
    text += std::ranges::count(signature.zero_scales, static_cast<int>(i)) != 0 ? ", and zero\n" : "\n";
  }
  const plan::TemporaryPlaces places = plan::place_temporaries(schedule, signature.operands.size());
  for (std::size_t i = 0; i < schedule.temporaries.size(); ++i) {
    const bool is_local = schedule.is_local(static_cast<int>(places.first_buffer + i));
    text += fmt::format("temporary {}: {}, at byte {} of {}{}\n", i, layout_text(schedule.temporaries[i]),
                        places.offsets[i], is_local ? places.local_bytes : places.bytes,
                        is_local ? " in each thread, for one block" : "");
  }
  const plan::Machine& machine = signature.machine;
  text += fmt::format("target: {}, with caches of {}, {} and {} KB\n", isa_name(machine.target.isa),
                      machine.l1_bytes / 1024, machine.l2_bytes / 1024, machine.l3_bytes / 1024);
  return "\noperands\n" + indented(text);
}

std::string explain_time(double nanoseconds) { return fmt::format("{:.1f} us", nanoseconds / 1000); }

std::string explain_notes(const graph::Schedule& schedule) {
  return schedule.notes.empty() ? "" : fmt::format("\n{}\n", fmt::join(schedule.notes, "\n"));
}

std::string explain_index_checks(const Signature& signature, const graph::Schedule& schedule) {
  if (schedule.index_checks.empty()) return "";
  std::string text = "\nindices that each call checks:\n";
  for (const graph::IndexCheck& check : schedule.index_checks) {
    const int temporary = check.buffer - static_cast<int>(signature.operands.size());
    text += fmt::format("  {} must be from {} to {}, {}\n", check.argument, check.lowest, check.end - 1,
                        check.is_computed ? fmt::format("as temporaries {} and {} show after the last stage",
                                                        temporary, temporary + 1)
                                          : "before the first stage");
  }
  return text;
}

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

// What is to be said of a run before one of the stages.
std::string explain_runs(const graph::Schedule& schedule, std::size_t stage, std::size_t number) {
  const auto run = std::ranges::find(schedule.runs, stage, &graph::BlockRun::first);
  if (run == schedule.runs.end()) return "";
  return fmt::format(
      "\nstages {} to {} run block by block, on {} of {} indices at a time{}: that costs about {}, and "
      "running each whole {}\n",
      number, number + run->stages - 1, run->block, run->extent,
      run->has_rest() ? fmt::format(" and then a last block of {}", run->extent % run->block) : "",
      explain_time(run->in_blocks), explain_time(run->whole));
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

std::string explain_routine(const Routine& routine, ir::ProgramPrinter& print) {
  const std::string kernel = indented(routine.description()->explain(print)) + "\n";
  if (routine.code().empty())
    return fmt::format("{}  no machine code: the interpreter runs this kernel, because {}\n", kernel,
                       routine.obstacle());
  return fmt::format("{}  machine code: {} bytes of constants, then {} of instructions\n{}", kernel,
                     routine.entry_offset(), routine.code().size() - routine.entry_offset(),
                     indented(indented(code::disassemble(routine.code(), routine.entry_offset()))));
}

std::string explain_extents(const graph::Stage& stage) {
  const std::span kept = stage.result_extents();
  if (std::holds_alternative<graph::Pooling>(stage.body))
    return fmt::format("{}, in windows of {}", kept, std::span(stage.extents).subspan(kept.size()));
  if (!std::holds_alternative<graph::Product>(stage.body)) return fmt::format("{}", kept);
  return fmt::format("{}, summing over {}", kept, std::span(stage.extents).subspan(kept.size()));
}

std::string explain_summary(const Plan& plan, const Summary& summary) {
  if (summary.stages.empty()) return "\nEvery result is empty, so nothing runs.\n";
  std::vector<TableRow> rows{{"stage", "operators", "strategy", "work", "bytes", "temporaries"}};
  for (const auto& [operators, strategy, operations, bytes, temporaries] : summary.stages) {
    rows.push_back({fmt::to_string(rows.size()), operators, strategy, quantity_text(operations, "FLOP"),
                    quantity_text(bytes, "B"), temporaries});
  }
  std::string text = "\n" + table_text("><<>><", rows);
  const std::span routines = plan.pipeline().routines();
  const auto interpreted =
      std::ranges::find_if(routines, [](const auto& each) { return each->code().empty(); });
  if (interpreted != routines.end())
    text +=
        fmt::format("\nIt is slow where kernels are interpreted, because {}.\n", (*interpreted)->obstacle());
  if (plan.is_general())
    text += "\nThis function's shapes keep changing, so its kernels serve many of them.\n";
  return text;
}

std::string explain_stages(const Signature& signature, const graph::Schedule& schedule,
                           const Summary& summary) {
  std::string text;
  for (std::size_t i = 0, number = 1; i < schedule.stages.size(); ++i) {
    if (summary.places[i] + 1 < number) continue;  // it repeats a stage for a last block
    const graph::Stage& stage = schedule.stages[i];
    text += explain_runs(schedule, i, number);
    text += fmt::format("\nstage {} of {}: {} over {}\n{}", number++, summary.stages.size(), stage.label,
                        explain_extents(stage), indented(summary.plans[i].explanation));
    if (summary.stages.size() > 1 && !stage.boundary.empty())
      text += indented(explain_boundary(signature, stage));
  }
  return text;
}

std::string explain_kernels(const Plan& plan, const Summary& summary, std::span<const Routine* const> shown) {
  std::vector<const Routine*> in_order;
  std::map<const Routine*, std::set<std::size_t>> users;
  auto routine = plan.pipeline().routines().begin();
  for (std::size_t i = 0; const plan::StagePlan& stage : plan.pipeline().stages()) {
    for (const plan::StagePlan::Step& step : stage.steps) {
      for (const auto end = routine + std::ssize(step.launch.kernels); routine != end; ++routine) {
        if (!users.contains(routine->get())) in_order.push_back(routine->get());
        users[routine->get()].insert(summary.places[i] + 1);
      }
    }
    ++i;
  }
  std::string text;
  ir::ProgramPrinter print;
  for (const Routine* each : in_order) {
    const bool is_shown = shown.empty() || std::ranges::count(shown, each) != 0;
    text += fmt::format(
        "\nkernel {}\n  for stage {}\n{}", each->description()->name(), fmt::join(users[each], ", "),
        is_shown ? explain_routine(*each, print) : "  it was generated for an earlier call\n");
  }
  return text;
}

}  // namespace

std::string explain(const Plan& plan, std::span<const Routine* const> shown) {
  const DefaultFloatMode float_mode;
  const Signature& signature = plan.signature();
  const graph::Schedule schedule = schedule_of(signature);
  plan::DistinctStages distinct(schedule);
  mark_changes(distinct.loops, plan.changes());
  const Summary summary = summarize(signature, schedule, distinct, plan.is_bounded());
  return command_line(signature) + "\n" + explain_summary(plan, summary) + explain_notes(schedule) +
         explain_call(signature, schedule) + explain_index_checks(signature, schedule) +
         explain_choices(schedule) + explain_stages(signature, schedule, summary) +
         explain_kernels(plan, summary, shown);
}

}  // namespace shapejit::runtime
