"""A device that gets one word wrong."""

from ren.backends.python import Interpreted, PythonBackend
from ren.device import register_device


class OffByOne(Interpreted):
    def __call__(self, inputs, outputs):
        super().__call__(inputs, outputs)
        outputs[0].read()[10] += 1


class Faulty(PythonBackend):
    def compile(self, job):
        return OffByOne(job.source)


register_device("faulty", f"{__name__}:Faulty")
