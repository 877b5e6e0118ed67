#include "runtime/report/explain.hpp"

#include "plan/stage_parts.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include "code/disassembly.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/options.hpp"
#include "runtime/temporaries.hpp"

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
  const TemporaryPlaces places = place_temporaries(schedule, signature.operands.size());
  for (std::size_t i = 0; i < schedule.temporaries.size(); ++i) {
    text += "temporary " + std::to_string(i) + ": " + layout_text(schedule.temporaries[i]) + ", at byte " +
            std::to_string(places.offsets[i]) + " of " + std::to_string(places.bytes) + "\n";
  }
  const plan::Machine& machine = signature.machine;
  text += "target: " + std::string(isa_name(machine.target.isa)) + ", with caches of " +
          std::to_string(machine.l1_bytes / 1024) + ", " + std::to_string(machine.l2_bytes / 1024) + " and " +
          std::to_string(machine.l3_bytes / 1024) + " KB\n";
  return definition.text() + "\n" + indented(text);
}

std::string explain_boundary(const Signature& signature, const graph::Stage& stage) {
  std::set<std::size_t> buffers;
  for (const graph::Access& output : stage.writes) buffers.insert(output.buffer);
  std::string text;
  for (const std::size_t buffer : buffers) {
    const std::size_t operands = signature.operands.size();
    text += (text.empty() ? "it writes " : ", ") + (buffer < operands
                                                        ? signature.definition->operand_name(buffer)
                                                        : "temporary " + std::to_string(buffer - operands));
  }
  return stage.boundary.empty() ? "" : text + ", and ends here because " + std::string(stage.boundary);
}

std::string explain_code(const SharedRoutine& routine) {
  if (routine.code().empty()) {
    return "no machine code: the interpreter runs this kernel, because " + std::string(routine.obstacle()) +
           "\n";
  }
  return "machine code: " + std::to_string(routine.entry_offset()) + " bytes of constants, then " +
         std::to_string(routine.code().size() - routine.entry_offset()) + " of instructions\n" +
         indented(code::disassemble(routine.code(), routine.entry_offset()));
}

// Hands a plan's routines back to its stages in the order in which they first asked, and describes each.
class RoutineExplainer final : public RoutineSource {
 public:
  RoutineExplainer(const Plan& plan, std::string& page) : routines_(plan.routines()), page_(page) {}

  const Routine& get(const kernels::Description& description) override {
    const SharedRoutine& routine = *routines_[next_++];
    page_ += "\nkernel " + description.name();
    if (explained_.insert(&routine).second) {
      page_ += "\n" + indented(description.explain()) + "\n" + indented(explain_code(routine));
    } else {
      page_ += ", as above\n";
    }
    return routine;
  }

 private:
  std::span<const std::shared_ptr<const SharedRoutine>> routines_;
  std::size_t next_ = 0;
  std::set<const SharedRoutine*> explained_;
  std::string& page_;
};

}  // namespace

std::string explain(const Plan& plan) {
  const DefaultFloatMode float_mode;
  const Signature& signature = plan.signature();
  const graph::Schedule schedule = schedule_of(signature);
  std::string page = explain_call(signature, schedule);
  if (plan.is_general())
    page += "\nThis function's shapes keep changing, so its kernels serve many of them.\n";
  if (schedule.stages.empty()) page += "\nEvery result is empty, so nothing runs.\n";

  RoutineExplainer explainer(plan, page);
  std::size_t number = 0;
  for (const graph::Stage& stage : schedule.stages) {
    const std::unique_ptr<PlannedStage> planned = plan_stage(stage, signature.machine, plan.fit());
    const parts::Stage apart = parts::of(stage);
    page += "\nstage " + std::to_string(++number) + " of " + std::to_string(schedule.stages.size()) + ": " +
            stage.label + " over " + list_text(apart.extents);
    if (apart.product) page += ", summing over " + list_text(apart.product->sum_extents);
    page += "\n" + indented(planned->explain());
    if (schedule.stages.size() > 1) page += indented(explain_boundary(signature, stage));
    planned->prepare(explainer);
  }
  return page;
}

}  // namespace shapejit::runtime
