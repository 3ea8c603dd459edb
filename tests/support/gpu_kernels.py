"""Small hand-written `low` functions and kernels, and starting one on Vulkan."""

import numpy as np

import ren
from ren import Device
from ren.backends.gpu.driver import Start
from ren.backends.gpu.memory import DeviceMemory

I32, I64, PTR = "reg<ren.s : i32>", "reg<ren.s : i64>", "reg<ren.ptr>"
SPIRV_HEAD = "low.func.def target<spirv.logical.core>"


def function(body, parameters=f"%a: {I64}", results="", head="low.func.def target<ren.portable>"):
    return ren.parse(f"{head} @f({parameters}) {results} asm {{\n{body}\n}}")


def kernel(body, threads=64):
    head = f"low.kernel.def target<ren.portable> workgroup_size({threads}, 1, 1)"
    return function(f"{body}\nreturn", f"%data: {PTR}, %count: {I64}", head=head)


def storage(space, length):
    kind = f"low.storage<{space}>"
    return f"""%s = storage {{byte_alignment = 8, byte_length = {length}}} : {kind}
    %p = storage_address %s : {kind} -> {PTR}"""


def launch(module, words, count, threads=64):
    """The words afterwards. An error has them as its `words`."""
    backend = Device.open("vulkan")
    driver, memory = backend.driver, DeviceMemory.holding(backend.pool, np.array(words, np.uint64))
    (loaded,) = driver.load(driver.translate([module.body.block.last_op]), ["f"])
    try:
        driver.record([Start(0, loaded, threads, (1, 1), (memory.address, count))])()
    except ren.RenError as error:
        error.words = memory.read().tolist()
        raise
    return memory.read().tolist()
