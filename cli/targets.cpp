#include "targets.h"

#include "axcheck/external/external.h"
#include "axcheck/faults/faults.h"

namespace axcheck::cli {
namespace {

ExternalSettings external_settings(const TargetArguments& arguments) {
  return {arguments.python, arguments.command, arguments.adapter, arguments.ir, arguments.served_on};
}

Result<Target> named_target(const std::string& name, const TargetArguments& arguments) {
  const Backend* backend = arguments.backend.empty() ? nullptr : AX_TRY(backend_for(arguments));
  std::optional<Result<Target>> other =
      name.empty() ? external_target(external_settings(arguments)) : fault_target(name);
  if (!other) return builtin_target(name, backend);
  Target target = AX_TRY(std::move(*other));
  if (backend != nullptr) {
    target.backend = backend;
    target.arguments.insert(target.arguments.end(), {"--backend", backend->name});
  }
  return target;
}

Status apply_allowances(Target& target, const TargetArguments& arguments) {
  for (const std::string& kind : arguments.allow) {
    target.allowed.insert(AX_TRY(finding_kind_named(kind)));
    target.arguments.insert(target.arguments.end(), {"--allow", kind});
  }
  target.tolerance = {arguments.rtol, arguments.atol};
  if (arguments.rtol > 0) target.arguments.insert(target.arguments.end(), {"--rtol", fmt::to_string(arguments.rtol)});
  if (arguments.atol > 0) target.arguments.insert(target.arguments.end(), {"--atol", fmt::to_string(arguments.atol)});
  return {};
}

}  // namespace

bool names_target(const TargetArguments& arguments) {
  return !arguments.pass.empty() || !external_settings(arguments).name().empty();
}

Result<const Backend*> backend_for(const TargetArguments& arguments) {
  return arguments.backend.empty() ? &generic_backend() : find_backend(arguments.backend);
}

Result<std::vector<Target>> targets_for(const TargetArguments& arguments) {
  std::vector<Target> targets;
  for (const std::string& name : names_target(arguments) ? std::vector{arguments.pass} : builtin_target_names()) {
    targets.push_back(AX_TRY(named_target(name, arguments)));
    AX_TRY(apply_allowances(targets.back(), arguments));
    if (arguments.served_on) targets.back().arguments.clear();
  }
  return targets;
}

}  // namespace axcheck::cli
