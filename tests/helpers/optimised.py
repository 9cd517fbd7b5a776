"""What LLVM's optimiser makes of a module."""

from pnacl_build.frontend import llvm


def optimised(text):
    binding = llvm.binding()
    binding.initialize_all_targets()
    machine = binding.Target.from_triple("wasm32-unknown-wasip1").create_target_machine()
    builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    with llvm.parse(text) as module:
        builder.getModulePassManager().run(module, builder)
        return str(module)
